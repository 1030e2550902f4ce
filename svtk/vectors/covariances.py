"""Vectors made from the covariance of a recording's frames.

A fixed filter only shifts the cepstra, so their covariance hardly depends on the channel.
"""

from dataclasses import dataclass

import numpy as np

from svtk.vectors.axes import SPARE_AXES, principal_axes

PRIOR_FRAMES = 100  # of the usual covariance, so that a second or two of speech gives a regular one
_BLOCK = 256  # matrices that are decomposed at once


def covariances(statistics: np.ndarray) -> np.ndarray:
    """(..., D, D + 1) scatters S of whitened frames, each with its count n as a last column -> (S + r I) / (n + r)."""
    statistics = statistics.astype(np.float32, copy=False)
    prior = PRIOR_FRAMES * np.eye(statistics.shape[-2], dtype=np.float32)
    return (statistics[..., :-1] + prior) / (statistics[..., -1:] + PRIOR_FRAMES)


def _logarithms(statistics: np.ndarray) -> np.ndarray:
    """(N, D (D + 1) / 2) upper triangles of the matrix logarithms, in which a ratio of variances is a distance."""
    rows, columns = np.triu_indices(statistics.shape[1])
    result = np.empty((len(statistics), len(rows)), np.float32)
    for start in range(0, len(statistics), _BLOCK):
        values, axes = np.linalg.eigh(covariances(statistics[start : start + _BLOCK]))
        result[start : start + _BLOCK] = ((axes * np.log(values)[:, None]) @ axes.mT)[:, rows, columns]
    return result


@dataclass(frozen=True, eq=False)
class CovarianceExtractor:
    """The leading principal components of the logarithms of covariances."""

    mean: np.ndarray  # (D (D + 1) / 2,)
    basis: np.ndarray  # (R, D (D + 1) / 2)

    @property
    def rank(self) -> int:
        """R, the dimension of the vectors that `extract` returns."""
        return len(self.basis)

    def extract(self, statistics: np.ndarray) -> np.ndarray:
        """(N, D, D + 1) statistics, as `covariances` takes them -> (N, R)."""
        return (_logarithms(statistics) - self.mean) @ self.basis.T


def train_covariance_extractor(statistics: np.ndarray, rank: int) -> CovarianceExtractor:
    """(N, D, D + 1) statistics of N recordings -> an extractor of at most `rank` dimensions.

    Before the PCA, each entry of the matrix logarithm is divided by the square root of its standard deviation, so that
    the small entries count too.
    """
    vectors = _logarithms(statistics)
    mean, scale = vectors.mean(0), np.sqrt(vectors.std(0) + np.float32(1e-6))
    vectors -= mean
    vectors /= scale
    return CovarianceExtractor(mean, principal_axes(vectors, rank, SPARE_AXES)[1] / scale)
