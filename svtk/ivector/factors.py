"""Joint factor analysis (JFA), inter-session variability (ISV) modelling, and linear scoring.

In units of the UBM's deviations, the means of a speaker's session h lie V y + d z + U x_h from the UBM's. The factors
y and z belong to the speaker and x_h to the session, and all are N(0, I). V and U have low rank, and d is diagonal.
ISV has no V, and d = 1 / sqrt(r), so that without U a speaker is a MAP model with the relevance factor r.

Given the other factors, y and x_h are each the i-vector of what those leave of the statistics. So V and U are each
an `Extractor`, and are trained by its EM.
"""

from dataclasses import dataclass

import numpy as np

from svtk.errors import InputError
from svtk.ivector.extractor import Extractor, split_statistics


def without(whitened: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(..., M, D + 1) statistics about means that have moved by (..., M, D) offsets: f_m becomes f_m - n_m offset_m."""
    moved = whitened.astype(np.float32)
    moved[..., :-1] -= moved[..., -1:] * offsets
    return moved


def subspace_offsets(subspace: Extractor, whitened: np.ndarray) -> np.ndarray:
    """(N, M, D + 1) statistics -> (N, M, D): the subspace times the posterior mean of each one's factor."""
    subspace.require_shape(whitened)
    factors = subspace.posteriors(*split_statistics(whitened))[0]
    return (factors @ subspace.matrix.reshape(-1, subspace.rank).T).reshape(len(whitened), *subspace.matrix.shape[:2])


def without_channels(channels: Extractor, sessions: np.ndarray) -> np.ndarray:
    """(N, M, D + 1) statistics -> the same, each without its own U x."""
    return without(sessions, subspace_offsets(channels, sessions))


def diagonal_offsets(diagonal: np.ndarray, whitened: np.ndarray) -> np.ndarray:
    """(M, D) d and (..., M, D + 1) statistics -> (..., M, D) d E[z] = d^2 f / (1 + n d^2)."""
    return diagonal**2 * whitened[..., :-1] / (1 + whitened[..., -1:] * diagonal**2)


@dataclass(frozen=True, eq=False)
class FactorModel:
    """A JFA model, or without `voices` an ISV model, for statistics of `whiten_statistics`."""

    channels: Extractor  # U
    diagonal: np.ndarray  # (M, D) d
    voices: Extractor | None = None  # V

    def __post_init__(self) -> None:
        if any(each.matrix.shape[:2] != self.diagonal.shape for each in (self.channels, self.voices) if each):
            raise InputError("the model's arrays do not fit one another")

    def enroll(self, sessions: np.ndarray) -> np.ndarray:
        """(H, M, D + 1) statistics of one speaker's sessions -> the speaker's (M D,) offset V y + d z.

        This is one pass of Gauss-Seidel from zero: y, then every x_h, then z, is its posterior mean given the others.
        """
        voice = subspace_offsets(self.voices, sessions.sum(0)[None])[0] if self.voices else np.zeros_like(self.diagonal)
        rest = without_channels(self.channels, without(sessions, voice)).sum(0)
        return (voice + diagonal_offsets(self.diagonal, rest)).ravel()

    def compensate(self, tests: np.ndarray) -> np.ndarray:
        """(L, M, D + 1) statistics -> (L, M D) rows (f - n U x) / frames, with x estimated under the UBM.

        A row's product with a speaker's offset is the linear score: the first-order term of the log-likelihood ratio
        for each frame, about the UBM's means.
        """
        frames = tests[..., -1].sum(1, keepdims=True)
        if not (frames > 0).all():
            raise InputError("expected the statistics of at least one frame, found none")
        return without_channels(self.channels, tests)[..., :-1].reshape(len(tests), -1) / frames
