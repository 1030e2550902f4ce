"""Baum-Welch statistics."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from svtk import native
from svtk.errors import InputError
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
    sums, likelihood, total = np.zeros((gmm.size, 2 * gmm.dim + 1)), np.zeros(1), 0
    for frames in utterances:
        for expanded, densities in gmm.density_blocks(frames):
            native.accumulate(densities, expanded, gmm.size, len(expanded), gmm.dim, sums, likelihood)
        total += len(frames)
    if total and not abs(sums[:, -1].sum() / total - 1) < 1e-3:
        raise InputError("expected features on the GMM's scale, found values so large that their densities overflow")
    return Statistics(sums[:, -1], sums[:, : gmm.dim], sums[:, gmm.dim : -1], float(likelihood[0]), total)
