"""Whitening and length normalisation, which make i-vectors and x-vectors nearly Gaussian."""

import numpy as np

from svtk.errors import InputError
from svtk.vectors.projections import Projection

MAX_DIM = 4096  # whitening and PLDA decompose (R, R) matrices


def require_small(dim: int) -> None:
    """Refuse vectors, such as supervectors, whose covariance is too large to decompose."""
    if dim > MAX_DIM:
        raise InputError(f"expected vectors of at most {MAX_DIM} dimensions, found {dim}: reduce them first, as by LDA")


def row_blocks(vectors: np.ndarray) -> list[slice]:
    """Slices of (N, R) vectors that are small enough to copy in float64."""
    step = max(256, (1 << 20) // vectors.shape[1])
    return [slice(start, start + step) for start in range(0, len(vectors), step)]


def train_whitening(vectors: np.ndarray) -> Projection:
    """(N, R) -> the map C^-1/2 (x - mean), for the vectors' covariance C.

    C is smoothed with R imagined vectors of the same mean variance in every direction, so it is never singular.
    """
    count, dim = vectors.shape
    require_small(dim)
    mean = vectors.mean(0, dtype=np.float64)
    centred = (vectors[rows] - mean for rows in row_blocks(vectors))
    values, axes = np.linalg.eigh(sum((block.T @ block for block in centred), np.zeros((dim, dim))))
    if not values[-1] > 0:
        raise InputError("expected at least two different vectors, found one")
    variances = (values + dim * values.mean() / count) / (count + dim)
    return Projection(mean.astype(np.float32), (axes / np.sqrt(variances) @ axes.T).astype(np.float32))


def normalise_length(vectors: np.ndarray) -> np.ndarray:
    """Scale (..., R) vectors to the length sqrt(R). A zero vector stays zero."""
    sizes = np.sqrt(np.mean(vectors**2, axis=-1, keepdims=True))
    return vectors / np.where(sizes > 0, sizes, 1)
