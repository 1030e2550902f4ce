"""Linear maps of vectors, all of one shape: Fisher LDA, NAP and WCCN.

Supervectors have far more dimensions than there are training vectors, so everything is solved in the span of the
data and no dimensions x dimensions matrix is made. The trainers take (count, N) vectors and a class label for each.
With `overwrite` they work in the vectors' own memory, and leave other values there.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtk.errors import InputError

MAX_SIDE = 16384  # the smaller of the number of vectors and their dimension: the side of the matrix to decompose
BLOCK_VALUES = 1 << 17  # copied to float64 at once


@dataclass(frozen=True, eq=False)
class Projection:
    """With y = x - mean: the coordinates B y, or y shrunk along the orthonormal rows of B, y - B' diag(s) B y."""

    mean: np.ndarray  # (N,)
    basis: np.ndarray  # (R, N)
    shrink: np.ndarray | None = None  # (R,) s: 1 removes a direction

    def __post_init__(self) -> None:
        if self.basis.shape[1:] != self.mean.shape or (self.shrink is not None and len(self.shrink) != len(self.basis)):
            raise InputError("the projection's arrays do not fit one another")

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        """(..., N) -> (..., R) or (..., N)."""
        if vectors.shape[-1] != len(self.mean):
            raise InputError(
                f"expected vectors of the projection's {len(self.mean)} dimensions, found {vectors.shape[-1]}"
            )
        centred = (vectors - self.mean).astype(np.float32)
        coordinates = centred @ self.basis.T
        return coordinates if self.shrink is None else centred - (coordinates * self.shrink) @ self.basis


def check_size(count: int, dim: int) -> None:
    """Refuse a training set whose decomposition would take too long."""
    if min(count, dim) > MAX_SIDE:
        raise InputError(f"expected at most {MAX_SIDE} vectors or dimensions, found {(count, dim)}")


def _deviations(
    vectors: np.ndarray, labels: Sequence[str], overwrite: bool, classes: list[tuple[np.ndarray, int]] | None = None
) -> np.ndarray:
    """The float32 vectors minus their class's mean. Each class's (N,) mean and its size are added to `classes`."""
    check_size(*vectors.shape)
    _, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
    deviations = vectors if overwrite and vectors.dtype == np.float32 else np.empty(vectors.shape, np.float32)
    step = 1 + BLOCK_VALUES // vectors.shape[1]
    for rows in np.split(np.argsort(index, kind="stable"), np.cumsum(counts)[:-1]):
        blocks = [rows[start : start + step] for start in range(0, len(rows), step)]
        total = np.zeros(vectors.shape[1])
        for block in blocks:
            total = np.vstack([total, vectors[block]]).sum(0)  # row by row, so the block size cannot show
        mean = total / len(rows)
        for block in blocks:
            deviations[block] = vectors[block] - mean
        if classes is not None:
            classes.append((mean, len(rows)))
    return deviations


def _principal_axes(rows: np.ndarray, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The falling, non-zero eigenvalues (R,) of rows' rows / len(rows), and their unit eigenvectors (R, N)."""
    from scipy.linalg import eigh

    wide = len(rows) < rows.shape[1]
    product = (rows @ rows.T if wide else rows.T @ rows).astype(np.float64)
    leading = None if most is None or most >= len(product) else (len(product) - most, len(product) - 1)
    values, axes = eigh(product.T, subset_by_index=leading, overwrite_a=True)  # .T spares LAPACK a copy
    kept = np.flatnonzero(values > 1e-6 * values[-1])[::-1]
    values, axes = values[kept], axes[:, kept].T
    return values / len(rows), (axes / np.sqrt(values[:, None])).astype(rows.dtype) @ rows if wide else axes


def _whitening(deviations: np.ndarray, regularisation: float, most: int | None = None) -> Projection:
    """Proportional to (S + r I)^-1/2, for the covariance S and r = `regularisation` times its mean diagonal."""
    if not deviations.any():
        raise InputError("expected vectors that vary within a class, found every class with one distinct vector")
    variances, axes = _principal_axes(deviations, most)
    ridge = regularisation * np.einsum("ij,ij->", deviations, deviations, dtype=np.float64) / deviations.size
    shrink = 1 - np.sqrt(ridge / (variances + ridge))
    return Projection(np.zeros(deviations.shape[1], np.float32), axes.astype(np.float32), shrink)


def train_lda(
    vectors: np.ndarray,
    labels: Sequence[str],
    regularisation: float,
    rank: int | None = None,
    *,
    overwrite: bool = False,
) -> Projection:
    """The leading solutions of S_B x = lambda (S_W + r I) x: `rank` of them, or one fewer than the classes."""
    classes: list[tuple[np.ndarray, int]] = []
    deviations = _deviations(vectors, labels, overwrite, classes)
    means, counts = map(np.array, zip(*classes, strict=True))
    if len(means) < 2:
        raise InputError(f"Fisher LDA needs at least two classes, found one: {labels[0]!r}")
    mean = counts @ means / counts.sum()
    whitening = _whitening(deviations, regularisation)
    _, axes = _principal_axes(whitening.apply(means - mean) * np.sqrt(counts[:, None]))
    if not len(axes) or (rank or 0) > min(len(axes), len(means) - 1):
        raise InputError(
            f"expected class means that span {rank or 1} dimensions, found {min(len(axes), len(means) - 1)}"
        )
    return Projection(mean.astype(np.float32), whitening.apply(axes[: rank or len(means) - 1]).astype(np.float32))


def train_nap(vectors: np.ndarray, labels: Sequence[str], rank: int, *, overwrite: bool = False) -> Projection:
    """Centre, and remove the `rank` directions in which vectors vary most within a class."""
    mean = vectors.mean(0, dtype=np.float64).astype(np.float32)
    _, axes = _principal_axes(_deviations(vectors, labels, overwrite), rank)
    if len(axes) < rank:
        raise InputError(f"cannot remove {rank} directions: the vectors vary within their classes in {len(axes)}")
    return Projection(mean, axes.astype(np.float32), np.ones(rank, np.float32))


def train_wccn(
    vectors: np.ndarray,
    labels: Sequence[str],
    regularisation: float,
    rank: int | None = None,
    *,
    overwrite: bool = False,
) -> Projection:
    """Centre, and whiten the regularised within-class covariance, in its `rank` leading directions or in all."""
    mean = vectors.mean(0, dtype=np.float64).astype(np.float32)
    whitening = _whitening(_deviations(vectors, labels, overwrite), regularisation, rank)
    assert whitening.shrink is not None
    return Projection(mean, whitening.basis, whitening.shrink.astype(np.float32))
