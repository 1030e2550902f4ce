"""Taylor orders of an utterance's log-likelihood, taken at a claimed speaker's means a.

With g the posterior of component j under (w, a, v), p = 1 / v_j and z = p (x - a_j), per dimension:

    order 0   log of the utterance's MAP-adapted density at each point a_j    (M)
    order 1   mean over frames of g z                                         (M D)
    order 2   mean over frames of g (1 - g) z^2 - g p                         (M D)
    order 3   mean over frames of g (1 - g) z ((1 - 2 g) z^2 - 3 p)           (M D)
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from svtk import native
from svtk.gmm.adaptation import map_means, whole_statistics
from svtk.gmm.model import Gmm
from svtk.gmm.scoring import AdaptedModels


def order_sizes(ubm: Gmm, orders: Sequence[int]) -> list[int]:
    """The length of each order: M for order 0, and M D for the others."""
    return [ubm.means.size if order else ubm.size for order in orders]


def _order_zero(models: AdaptedModels, frames: np.ndarray, chosen: np.ndarray, relevance: float) -> np.ndarray:
    ubm = models.ubm
    own_means = map_means(ubm, whole_statistics(ubm, [frames]), relevance)
    own = Gmm(ubm.weights, (own_means - ubm.centre).astype(np.float64), ubm.variances)
    return own.log_likelihoods(models.means[chosen].reshape(-1, ubm.dim)).reshape(len(chosen), -1)


def taylor_orders(
    models: AdaptedModels, frames: np.ndarray, chosen: np.ndarray, orders: Sequence[int], relevance: float = 16.0
) -> np.ndarray:
    """(T, D) frames -> (len(chosen), sum of order_sizes): the orders side by side, at each chosen model's means."""
    if any(orders):
        sums = np.zeros((len(chosen), 3, models.ubm.means.size), np.float32)
        for arguments, _ in models.blocks(frames, chosen):
            native.kernels.taylor_sums(*arguments, sums)
    edges = np.cumsum([0, *order_sizes(models.ubm, orders)])
    vectors = np.empty((len(chosen), edges[-1]), np.float32)
    for order, (start, end) in zip(orders, pairwise(edges), strict=True):
        if order:
            np.divide(sums[:, order - 1], len(frames), out=vectors[:, start:end])
        else:
            vectors[:, start:end] = _order_zero(models, frames, chosen, relevance)
    return vectors
