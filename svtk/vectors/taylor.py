"""Taylor orders of an utterance's log-likelihood, taken at a claimed speaker's means a.

With g the posterior of component j under (w, a, v), p = 1 / v_j and z = p (x - a_j), per dimension:

    order 0   log of the utterance's MAP-adapted density at each point a_j    (M)
    order 1   mean over frames of g z                                         (M D)
    order 2   mean over frames of g (1 - g) z^2 - g p                         (M D)
    order 3   mean over frames of g (1 - g) z ((1 - 2 g) z^2 - 3 p)           (M D)
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from svtk import native
from svtk.errors import InputError
from svtk.gmm.adaptation import map_means, whole_statistics
from svtk.gmm.model import Gmm
from svtk.gmm.scoring import AdaptedModels, Selection


def order_sizes(ubm: Gmm, orders: Sequence[int]) -> list[int]:
    """The length of each order: M for order 0, and M D for the others."""
    return [ubm.means.size if order else ubm.size for order in orders]


class UbmPass:
    """What these orders of (T, D) frames need that is the same for every model."""

    def __init__(self, models: AdaptedModels, frames: np.ndarray, orders: Sequence[int], relevance: float) -> None:
        ubm = self._ubm = models.ubm
        self._relevance = relevance
        self._sums = np.zeros((ubm.size, ubm.dim + 1)) if any(orders) else whole_statistics(ubm, [frames])
        # For orders 1 to 3. They are made as they are used, unless `held`, and fill the sums as they go.
        self.selections: Iterable[Selection]
        self.selections = models.selections(frames, self._sums if 0 in orders else None) if any(orders) else ()

    def held(self) -> "UbmPass":
        """Make it usable again and again, at 8 bytes for each top component of each frame."""
        self.selections = list(self.selections)
        return self

    @cached_property
    def own(self) -> Gmm:
        """For order 0, after the selections: the utterance's MAP-adapted GMM, less the UBM's centre."""
        ubm, means = self._ubm, map_means(self._ubm, self._sums, self._relevance)
        return Gmm(ubm.weights, (means - ubm.centre).astype(np.float64), ubm.variances)


def orders_after(
    shared: UbmPass, models: AdaptedModels, frames: np.ndarray, chosen: np.ndarray, orders: Sequence[int]
) -> np.ndarray:
    """`taylor_orders`, given the `UbmPass` of the same frames and orders."""
    ubm = models.ubm
    *starts, length = accumulate(order_sizes(ubm, orders), initial=0)
    firsts = dict(zip(orders, starts, strict=True))
    if len(firsts) < len(orders) or not firsts.keys() <= {0, 1, 2, 3}:
        raise InputError(f"expected orders from 0 to 3, each once, found {orders}")
    places = np.array([firsts.get(order, -1) for order in (1, 2, 3)], np.int64)
    vectors = np.zeros((len(chosen), length), np.float32)
    for selection in shared.selections:
        arguments = models.kernel_arguments(frames, selection, chosen)
        native.kernels.taylor_sums(*arguments, places, 1 / len(frames), length, vectors)
    if 0 in firsts:
        densities = shared.own.log_likelihoods(models.means[chosen].reshape(-1, ubm.dim))
        vectors[:, firsts[0] : firsts[0] + ubm.size] = densities.reshape(len(chosen), -1)
    return vectors


def taylor_orders(
    models: AdaptedModels, frames: np.ndarray, chosen: np.ndarray, orders: Sequence[int], relevance: float = 16.0
) -> np.ndarray:
    """(T, D) frames -> (len(chosen), sum of order_sizes): the orders side by side, at each chosen model's means."""
    return orders_after(UbmPass(models, frames, orders, relevance), models, frames, chosen, orders)
