"""A diagonal GMM and its densities, computed in blocks that fit the cache."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtk import native
from svtk.errors import InputError
from svtk.native import single

BLOCK_VALUES = 1 << 17  # frames x components in one block: 512 kB of float32


@dataclass(frozen=True, eq=False)
class Gmm:
    """p(x) = sum_j w_j N(x; u_j, diag(v_j)), with M components in D dimensions."""

    weights: np.ndarray  # (M,)
    means: np.ndarray  # (M, D)
    variances: np.ndarray  # (M, D)

    def __post_init__(self) -> None:
        shapes = self.weights.shape, self.means.shape, self.variances.shape
        if len(shapes[1]) != 2 or 0 in shapes[1] or shapes != (shapes[1][:1], shapes[1], shapes[1]):
            raise InputError(f"expected weights (M,), means (M, D) and variances (M, D), found {shapes}")
        if not all(np.isfinite(array).all() for array in (self.weights, self.means, self.variances)):
            raise InputError("expected finite GMM parameters, found NaN or infinity")
        if self.weights.min() <= 0 or self.variances.min() <= 0 or abs(self.weights.sum() - 1) > 1e-3:
            raise InputError("expected positive variances, and positive weights that sum to 1")

    @property
    def size(self) -> int:
        """M, the number of components."""
        return self.means.shape[0]

    @property
    def dim(self) -> int:
        """D, the dimension of a frame."""
        return self.means.shape[1]

    @cached_property
    def centre(self) -> np.ndarray:
        """(D,) Subtracted before any float32 product: x^2 would lose the variance of features far from zero."""
        return single(self.weights @ self.means)

    @cached_property
    def _coefficients(self) -> np.ndarray:
        """(M padded to whole lanes, 2D + 1): log(w N(x)) as a linear function of [y, y^2, 1], y = x - centre."""
        means = self.means - self.centre
        constants = np.log(self.weights) - 0.5 * (np.log(2 * np.pi * self.variances) + means**2 / self.variances).sum(1)
        padding = np.zeros((-self.size % native.LANES, 2 * self.dim + 1))
        padding[:, -1] = -1e37
        return single(np.vstack([np.column_stack([means / self.variances, -0.5 / self.variances, constants]), padding]))

    def _expanded_blocks(self, frames: np.ndarray) -> Iterator[np.ndarray]:
        if frames.ndim != 2 or frames.shape[1] != self.dim or not len(frames):
            raise InputError(f"expected frames of the UBM's {self.dim} dimensions, found shape {frames.shape}")
        step = max(64, BLOCK_VALUES // max(self.size, 128))
        for start in range(0, len(frames), step):
            block = frames[start : start + step]
            expanded = np.empty((len(block), 2 * self.dim + 1), np.float32)
            native.expand(single(block), *block.shape, self.centre, expanded)
            yield expanded

    def density_blocks(self, frames: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each block of B frames: [y, y^2, 1] (B, 2D + 1), and log(w N(x)) as the kernels take it.

        That is M rows of B, flat, with one vector's worth to spare at the end.
        """
        for expanded in self._expanded_blocks(frames):
            densities = np.empty(self.size * len(expanded) + native.LANES, np.float32)
            densities[-native.LANES :] = 0
            rows = densities[: -native.LANES].reshape(self.size, -1)
            np.matmul(self._coefficients[: self.size], expanded.T, out=rows)
            yield expanded, densities

    def posterior_blocks(self, frames: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each block of B frames: [y, y^2, 1] (B, 2D + 1), posteriors (B, M) and log-likelihoods (B,)."""
        for expanded in self._expanded_blocks(frames):
            posteriors = expanded @ self._coefficients.T
            log_likelihoods = np.empty(len(expanded), np.float32)
            native.softmax(posteriors, *posteriors.shape, log_likelihoods)
            yield expanded, posteriors[:, : self.size], log_likelihoods

    def log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        """(T, D) -> (T,) log sum_j w_j N(x; u_j, v_j)."""
        return np.concatenate([values for _, _, values in self.posterior_blocks(frames)])

    def top_components(self, frames: np.ndarray, keep: int) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's `keep` best components (T, keep), best first, and their log(w N(x)) (T, keep)."""
        top = np.empty((len(frames), keep), np.int32)
        values = np.empty((len(frames), keep), np.float32)
        work = np.empty((2 * keep, native.LANES), np.float32)
        start = 0
        for expanded, densities in self.density_blocks(frames):
            native.top_components(densities, self.size, len(expanded), keep, work, top[start:], values[start:])
            start += len(expanded)
        return top, values
