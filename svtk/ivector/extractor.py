"""The total-variability model: an utterance's means are u_m + s_m T_m w, with w ~ N(0, I). The i-vector is E[w]."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtk.errors import InputError
from svtk.gmm.model import Gmm
from svtk.ivector import packed

BLOCK = 256  # utterances in one matrix product
FEW = 4  # up to this many utterances, summing T'T directly costs less than importing SciPy and packing the products


def whiten_statistics(ubm: Gmm, statistics: np.ndarray) -> np.ndarray:
    """(..., M, D + 1) statistics of `whole_statistics` -> the same shape, in float32.

    The first D columns become f_m = sum_t g_tm (x_t - u_m) / s_m, and the last keeps the counts n_m = sum_t g_tm.
    """
    if statistics.shape[-2:] != (ubm.size, ubm.dim + 1):
        raise InputError(f"expected statistics of shape {(ubm.size, ubm.dim + 1)}, found {statistics.shape[-2:]}")
    whitened, (offsets, deviations) = statistics.astype(np.float32), ubm.standardisers
    whitened -= whitened[..., -1:] * offsets
    whitened /= deviations
    return whitened


def split_statistics(whitened: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, M, D + 1) of any float type -> float32 counts (N, M) and first order (N, M D)."""
    counts = whitened[..., -1].astype(np.float32)
    first = whitened[..., :-1].astype(np.float32).reshape(len(whitened), -1)
    if not (np.isfinite(first).all() and np.isfinite(counts).all()) or (counts < 0).any():
        raise InputError("expected statistics, found NaN, infinity or a negative count")
    # Posteriors of distant components are tiny, and their products would be denormal, which is many times slower.
    unseen = counts < 1e-10
    counts[unseen] = 0
    first.reshape(*counts.shape, -1)[unseen] = 0
    return counts, first


@dataclass(frozen=True, eq=False)
class Extractor:
    """The total-variability matrix T, for statistics of `whiten_statistics`.

    The posterior of w has precision L = I + sum_m n_m T_m' T_m and mean L^-1 b, with b = sum_m T_m' f_m.
    """

    matrix: np.ndarray  # (M, D, R) float32

    def __post_init__(self) -> None:
        if self.matrix.ndim != 3 or not self.matrix.size or not np.isfinite(self.matrix).all():
            raise InputError(f"expected a finite (M, D, R) total-variability matrix, found shape {self.matrix.shape}")
        object.__setattr__(self, "matrix", np.ascontiguousarray(self.matrix, np.float32))

    @property
    def rank(self) -> int:
        """R, the dimension of the i-vectors."""
        return self.matrix.shape[2]

    @cached_property
    def _products(self) -> np.ndarray:
        return packed.products(self.matrix)

    def require_shape(self, whitened: np.ndarray) -> None:
        """Refuse statistics that are not (N, M, D + 1)."""
        size, dim, _ = self.matrix.shape
        if whitened.shape[1:] != (size, dim + 1):
            raise InputError(f"expected the extractor's statistics, {(size, dim + 1)} each, found {whitened.shape[1:]}")

    def posteriors(self, counts: np.ndarray, first: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Counts (N, M) and first order (N, M D) -> means (N, R), b (N, R), and the packed Cholesky factors of L."""
        linear = first @ self.matrix.reshape(-1, self.rank)
        factors = counts @ self._products
        factors[:, packed.diagonal(self.rank)] += 1
        means = np.array([packed.solve(row, b[:, None])[:, 0] for row, b in zip(factors, linear, strict=True)])
        return means, linear, factors

    def extract(self, whitened: np.ndarray) -> np.ndarray:
        """(N, M, D + 1) whitened statistics -> (N, R) float32 i-vectors."""
        self.require_shape(whitened)
        direct = len(whitened) <= FEW
        vectors = np.empty((len(whitened), self.rank), np.float32)
        for start in range(0, len(whitened), BLOCK):
            counts, first = split_statistics(whitened[start : start + BLOCK])
            means = list(map(self._mean, counts, first)) if direct else self.posteriors(counts, first)[0]
            vectors[start : start + BLOCK] = means
        return vectors

    def _mean(self, counts: np.ndarray, first: np.ndarray) -> np.ndarray:
        weighted = (self.matrix * np.sqrt(counts)[:, None, None]).reshape(-1, self.rank)
        return np.linalg.solve(weighted.T @ weighted + np.eye(self.rank), first @ self.matrix.reshape(-1, self.rank))
