"""A check that features with no provenance could be from the front end that a GMM was trained on.

It detects another scale, such as variance normalisation. It cannot detect another filter bank or RASTA, which fit no
worse than degraded audio does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from svtk.gmm.model import Gmm
from svtk.gmm.training import SMALLEST_VARIANCE

MIN_FRAMES, MAX_FRAMES = 50, 500  # of one utterance
# Noise at 0 dB, a long echo, clipping or a band of 500-2000 Hz takes speech to a loss of 0.2 and a spread of 1.5.
# Another normalisation or lifter gives a loss over 2, or a spread over 1.9.
MAX_LOSS, MAX_SPREAD = 0.75, 1.75


class Misfit(NamedTuple):
    """How far frames are from a GMM. Both figures are near 0 for the data that it was trained on."""

    loss: float  # log-likelihood under that of the GMM's own samples, in nats per frame and dimension
    spread: float  # the deviation, over dimensions, of log2(the frames' variance / the GMM's overall variance)

    @property
    def plausible(self) -> bool:
        """Whether both figures are small enough for a poor channel to explain them."""
        return self.loss <= MAX_LOSS and self.spread <= MAX_SPREAD


def misfit(gmm: Gmm, utterances: Sequence[np.ndarray], any_mean: bool = False) -> Misfit:
    """(T, D) frames of several utterances -> their median `Misfit`. Very short utterances are ignored.

    Set `any_mean` for a front end that keeps the mean, since a channel can move an utterance's mean anywhere.
    """
    rng = np.random.default_rng(0)
    drawn = rng.choice(gmm.size, MAX_FRAMES, p=gmm.weights / gmm.weights.sum())
    own = gmm.log_likelihoods(rng.normal(gmm.means[drawn], np.sqrt(gmm.variances[drawn]))).mean()
    overall = gmm.weights @ (gmm.variances + (gmm.means - gmm.centre) ** 2)
    figures = []
    for frames in utterances:
        if len(frames) >= MIN_FRAMES:
            some = frames[:: -(-len(frames) // MAX_FRAMES)].astype(np.float64)
            loss = own - gmm.log_likelihoods(some - some.mean(0) + gmm.centre if any_mean else some).mean()
            figures.append((loss / gmm.dim, np.log2(np.maximum(some.var(0), SMALLEST_VARIANCE) / overall).std()))
    return Misfit(*np.median(figures, axis=0).tolist()) if figures else Misfit(0.0, 0.0)
