"""Baum-Welch statistics."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from svtk.gmm.model import Gmm


@dataclass(frozen=True, eq=False)
class Statistics:
    """Float64 sums over frames, with y = x - the GMM's centre and g the posterior."""

    counts: np.ndarray  # (M,) sum of g
    first: np.ndarray  # (M, D) sum of g y
    second: np.ndarray  # (M, D) sum of g y^2
    log_likelihood: float
    frames: int

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.counts + other.counts,
            self.first + other.first,
            self.second + other.second,
            self.log_likelihood + other.log_likelihood,
            self.frames + other.frames,
        )


def accumulate(gmm: Gmm, utterances: Iterable[np.ndarray]) -> Statistics:
    """One streaming pass over (T, D) matrices. No block spans two of them, so sharding cannot change the rounding."""
    sums = np.zeros((2 * gmm.dim + 1, gmm.size))
    log_likelihood, total = 0.0, 0
    for frames in utterances:
        for expanded, posteriors, log_likelihoods in gmm.posterior_blocks(frames):
            sums += expanded.T @ posteriors
            log_likelihood += float(log_likelihoods.sum(dtype=np.float64))
        total += len(frames)
    return Statistics(sums[-1], sums[: gmm.dim].T, sums[gmm.dim : -1].T, log_likelihood, total)
