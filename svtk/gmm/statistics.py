"""Baum-Welch statistics: each component's posterior-weighted sums over frames."""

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


def accumulate(gmm: Gmm, utterances: Iterable[np.ndarray], second_order: bool = True) -> Statistics:
    """(T, D) frames of each utterance -> their summed `Statistics` under `gmm`, in one streaming pass.

    No float32 sum spans two utterances, so the result does not depend on how a list is split among jobs.
    """
    sums, likelihood, total = np.zeros((gmm.size, 1 + gmm.dim * (1 + second_order))), np.zeros(1), 0
    for frames in utterances:
        native.kernels.accumulate(*gmm.kernel_arguments(frames), sums.shape[1], sums, likelihood)
        total += len(frames)
    if total and not abs(sums[:, 0].sum() / total - 1) < 1e-3:
        raise InputError("expected features on the GMM's scale, found values so large that their densities overflow")
    return Statistics(sums[:, 0], sums[:, 1 : 1 + gmm.dim], sums[:, 1 + gmm.dim :], float(likelihood[0]), total)
