"""GMM supervectors."""

import numpy as np

from svtk.errors import InputError
from svtk.gmm.model import Gmm


def supervectors(ubm: Gmm, means: np.ndarray, root_lengths: bool = False) -> np.ndarray:
    """(P M, D) means of P stacked models -> (P, M D) rows of blocks b = sqrt(w) (m - u) / sqrt(v).

    Their dot is the KL kernel. With `root_lengths` each block is b / sqrt(|b|), so a few components cannot dominate.
    """
    if means.ndim != 2 or means.shape[1] != ubm.dim or len(means) % ubm.size or not len(means):
        raise InputError(f"expected means of the UBM's shape {ubm.means.shape}, found {means.shape}")
    scale = np.sqrt(ubm.weights[:, None] / ubm.variances)
    blocks = (means.reshape(-1, *ubm.means.shape) - ubm.means) * scale
    if root_lengths:
        lengths = np.linalg.norm(blocks, axis=-1, keepdims=True)
        blocks /= np.sqrt(np.where(lengths > 0, lengths, 1))
    return blocks.reshape(len(blocks), -1).astype(np.float32)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Scale (..., N) vectors to length 1."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    if not lengths.all():
        raise InputError("a vector of zeros has no direction")
    return vectors / lengths
