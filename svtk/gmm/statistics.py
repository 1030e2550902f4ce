"""Baum-Welch statistics: each component's posterior-weighted sums over frames."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from svtk import native
from svtk.errors import InputError
from svtk.gmm.model import Gmm

OVERFLOW = "expected features on the GMM's scale, found values so large that their densities overflow"


@dataclass(frozen=True, eq=False)
class Statistics:
    """Float64 sums over frames, with y = x - the GMM's centre and g the posterior."""

    counts: np.ndarray  # (M,) sum of g
    first: np.ndarray  # (M, D) sum of g y
    second: np.ndarray  # (M, D) sum of g y^2, or (M, 0) if it was not asked for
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


def add_moments(gmm: Gmm, frames: np.ndarray, sums: np.ndarray, keep: int = 0) -> tuple[float, np.ndarray, np.ndarray]:
    """Add the first columns of g [y, 1, y^2] over (T, D) frames to the float64 `sums`: (M, D + 1) or (M, 2 D + 1).

    Returns the frames' log-likelihood and, from the same densities, the two results of `Gmm.top_components`.
    """
    likelihood, top = np.zeros(1), (np.empty((len(frames), keep), np.int32), np.empty((len(frames), keep), np.float32))
    native.kernels.accumulate(*gmm.kernel_arguments(frames), sums.shape[1], sums, likelihood, keep, *top)
    if math.isnan(likelihood[0]):
        raise InputError(OVERFLOW)
    return float(likelihood[0]), *top


def moments(gmm: Gmm, utterances: Iterable[np.ndarray], columns: int) -> tuple[np.ndarray, float, int]:
    """(T, D) frames of each utterance -> their (M, columns) sums, their log-likelihood, and the number of frames.

    No float32 sum spans two utterances, so the result does not depend on how a list is split among jobs.
    """
    sums, likelihood, total = np.zeros((gmm.size, columns)), 0.0, 0
    for frames in utterances:
        likelihood += add_moments(gmm, frames, sums)[0]
        total += len(frames)
    return sums, likelihood, total


def accumulate(gmm: Gmm, utterances: Iterable[np.ndarray], second_order: bool = True) -> Statistics:
    """(T, D) frames of each utterance -> their summed `Statistics` under `gmm`, in one streaming pass."""
    sums, likelihood, frames = moments(gmm, utterances, 1 + gmm.dim * (1 + second_order))
    return Statistics(sums[:, gmm.dim], sums[:, : gmm.dim], sums[:, gmm.dim + 1 :], likelihood, frames)
