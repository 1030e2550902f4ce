"""Whitening and length normalisation, which make i-vectors and x-vectors nearly Gaussian."""

import numpy as np

from svtk.errors import InputError
from svtk.vectors.projections import Projection

MAX_DIM = 4096  # whitening and PLDA decompose (R, R) matrices


def require_small(dim: int) -> None:
    """Refuse vectors, such as supervectors, whose covariance is too large to decompose."""
    if dim > MAX_DIM:
        raise InputError(f"expected vectors of at most {MAX_DIM} dimensions, found {dim}: reduce them first, as by LDA")


def train_whitening(vectors: np.ndarray) -> Projection:
    """(N, R) -> the map C^-1/2 (x - mean), for the vectors' covariance C.

    C is smoothed with R imagined vectors of the same mean variance in every direction, so it is never singular.
    """
    count, dim = vectors.shape
    require_small(dim)
    mean = vectors.mean(0, dtype=np.float64)
    centred = vectors - mean
    values, axes = np.linalg.eigh(centred.T @ centred)
    if not values[-1] > 0:
        raise InputError("expected at least two different vectors, found one")
    variances = (values + dim * values.mean() / count) / (count + dim)
    return Projection(mean.astype(np.float32), (axes / np.sqrt(variances) @ axes.T).astype(np.float32))


def normalise_length(vectors: np.ndarray) -> np.ndarray:
    """(..., R) vectors scaled to length sqrt(R). A zero vector stays zero."""
    sizes = np.sqrt(np.mean(vectors**2, axis=-1, keepdims=True))
    return vectors / np.where(sizes > 0, sizes, 1)
