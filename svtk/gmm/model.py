"""A diagonal GMM and its densities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtk import native
from svtk.errors import InputError
from svtk.native import single

_PANEL = 6  # as in native/mixture.h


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
        """The (D,) overall mean. Frames are centred on it, because float32 squares of large values lose digits."""
        return single(self.weights @ self.means)

    @cached_property
    def standardisers(self) -> tuple[np.ndarray, np.ndarray]:
        """(M, D + 1) float32 each: u - centre beside a column of zeros, and sqrt(v) beside a column of ones."""
        offsets = np.column_stack([self.means - self.centre, np.zeros(self.size)])
        return single(offsets), np.sqrt(np.column_stack([self.variances, np.ones(self.size)]), dtype=np.float32)

    def __reduce__(self) -> tuple:
        """Without what is cached, which holds addresses."""
        return Gmm, (self.weights, self.means, self.variances)

    @cached_property
    def _mixture(self) -> native.Struct:
        """log(w N(x)) as a linear function of [1, y, y^2], y = x - centre, padded with impossible components."""
        means = self.means - self.centre
        constants = np.log(self.weights) - 0.5 * (np.log(2 * np.pi * self.variances) + means**2 / self.variances).sum(1)
        padding = np.zeros((-self.size % _PANEL, 2 * self.dim + 1))
        padding[:, 0] = -np.inf
        rows = np.vstack([np.column_stack([constants, means / self.variances, -0.5 / self.variances]), padding])
        return native.Struct(self.size, self.dim, self.centre, native.panels(rows, _PANEL))

    def kernel_arguments(self, frames: np.ndarray) -> tuple[native.Struct, np.ndarray, int]:
        """What every kernel of one GMM takes first, for (T, D) frames."""
        if frames.ndim != 2 or frames.shape[1] != self.dim or not len(frames):
            raise InputError(f"expected frames of the UBM's {self.dim} dimensions, found shape {frames.shape}")
        return self._mixture, single(frames), len(frames)

    def _evaluate(self, frames: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray]:
        result = np.empty((len(frames), columns), np.float32), np.empty(len(frames), np.float32)
        native.kernels.posteriors(*self.kernel_arguments(frames), columns, *result)
        return result

    def posteriors(self, frames: np.ndarray) -> np.ndarray:
        """(T, D) frames -> (T, M) posteriors of the components, w_j N(x; u_j, v_j) / p(x)."""
        return self._evaluate(frames, self.size)[0]

    def log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        """(T, D) frames -> (T,) natural-log likelihoods, log sum_j w_j N(x; u_j, v_j)."""
        return self._evaluate(frames, 0)[1]

    def top_components(self, frames: np.ndarray, keep: int) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's `keep` best components (T, keep), best first, and their log(w N(x)) (T, keep)."""
        if not 0 < keep <= self.size:
            raise InputError(f"expected from 1 to {self.size} components to keep, found {keep}")
        result = np.empty((len(frames), keep), np.int32), np.empty((len(frames), keep), np.float32)
        native.kernels.top_components(*self.kernel_arguments(frames), keep, *result)
        return result
