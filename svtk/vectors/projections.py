"""Linear maps of vectors, all of one shape: Fisher LDA, NAP and WCCN.

Supervectors have far more dimensions than there are training vectors, so everything is solved in the span of the
data and no dimensions x dimensions matrix is made. The trainers take (count, N) vectors and a class label for each.
They read them a block at a time, so memory is two blocks, the square of the smaller side, and the result.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtk.errors import InputError
from svtk.vectors.axes import Deviations, Vectors, principal_axes

MAX_SIDE = 16384  # the smaller of the number of vectors and their dimension: the side of the matrix to decompose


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
        centred = (vectors - self.mean).astype(np.float32, copy=False)
        coordinates = centred @ self.basis.T
        return coordinates if self.shrink is None else centred - (coordinates * self.shrink) @ self.basis


def check_size(count: int, dim: int) -> None:
    """Refuse a training set whose decomposition would take too long."""
    if min(count, dim) > MAX_SIDE:
        raise InputError(f"expected at most {MAX_SIDE} vectors or dimensions, found {(count, dim)}")


def _deviations(vectors: Vectors, labels: Sequence[str], keep_means: bool = False) -> Deviations:
    check_size(*vectors.shape)
    return Deviations(vectors, labels, keep_means)


def wccn_shrink(variances: np.ndarray, residual: float) -> np.ndarray:
    """`Projection.shrink` for WCCN: the map sqrt(residual) W^-1/2, which scales an axis by sqrt(residual / variance).

    The within-class covariance W has the (R,) `variances` along the projection's axes, and `residual` in every other
    direction. `train_wccn` adds a ridge to all of them. A system's branch takes the least of `variances` for the rest.
    """
    return 1 - np.sqrt(residual / variances)


def _whitening(deviations: Deviations, regularisation: float, most: int | None = None) -> Projection:
    """Proportional to (S + r I)^-1/2, for the covariance S and r = `regularisation` times its mean diagonal."""
    variances, axes, total = principal_axes(deviations, most)
    if not total:
        raise InputError("expected vectors that vary within a class, found every class with one distinct vector")
    ridge = regularisation * total / deviations.shape[1]
    return Projection(np.zeros(deviations.shape[1], np.float32), axes, wccn_shrink(variances + ridge, ridge))


def train_lda(vectors: Vectors, labels: Sequence[str], regularisation: float, rank: int | None = None) -> Projection:
    """(count, N) vectors and their class labels -> Fisher's LDA, to `rank` dimensions.

    Its axes are the leading solutions of S_B x = lambda (S_W + r I) x, where r is `regularisation` times the mean
    diagonal of S_W. By default the rank is one less than the number of classes.
    """
    deviations = _deviations(vectors, labels, keep_means=True)
    if (classes := len(deviations.counts)) < 2:
        raise InputError(f"Fisher LDA needs at least two classes, found one: {labels[0]!r}")
    whitening = _whitening(deviations, regularisation)
    means = np.array([deviations.class_means[number] for number in range(classes)])
    _, axes, _ = principal_axes(whitening.apply(means - deviations.mean) * np.sqrt(deviations.counts[:, None]))
    if not len(axes) or (rank or 0) > min(len(axes), classes - 1):
        raise InputError(f"expected class means that span {rank or 1} dimensions, found {min(len(axes), classes - 1)}")
    return Projection(
        deviations.mean.astype(np.float32), whitening.apply(axes[: rank or classes - 1]).astype(np.float32)
    )


def train_nap(vectors: Vectors, labels: Sequence[str], rank: int) -> Projection:
    """(count, N) vectors and their class labels -> a nuisance attribute projection.

    It centres a vector, and removes the `rank` directions in which the vectors of one class vary most.
    """
    deviations = _deviations(vectors, labels)
    _, axes, _ = principal_axes(deviations, rank)
    if len(axes) < rank:
        raise InputError(f"cannot remove {rank} directions: the vectors vary within their classes in {len(axes)}")
    return Projection(deviations.mean.astype(np.float32), axes, np.ones(rank, np.float32))


def train_wccn(vectors: Vectors, labels: Sequence[str], regularisation: float, rank: int | None = None) -> Projection:
    """(count, N) vectors and their class labels -> a within-class covariance normalisation.

    It centres a vector, and whitens W + r I, where W is the within-class covariance and r is `regularisation` times its
    mean diagonal. With `rank`, only that many leading directions are whitened.
    """
    deviations = _deviations(vectors, labels)
    whitening = _whitening(deviations, regularisation, rank)
    assert whitening.shrink is not None
    return Projection(deviations.mean.astype(np.float32), whitening.basis, whitening.shrink.astype(np.float32))
