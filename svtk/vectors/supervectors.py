"""GMM supervectors."""

import numpy as np

from svtk.errors import InputError
from svtk.gmm.model import Gmm


def supervectors(ubm: Gmm, means: np.ndarray) -> np.ndarray:
    """(P M, D) means of P stacked models -> (P, M D) rows sqrt(w) (m - u) / sqrt(v). Their dot is the KL kernel."""
    if means.ndim != 2 or means.shape[1] != ubm.dim or len(means) % ubm.size or not len(means):
        raise InputError(f"expected means of the UBM's shape {ubm.means.shape}, found {means.shape}")
    scale = np.sqrt(ubm.weights[:, None] / ubm.variances)
    return ((means.reshape(-1, ubm.means.size) - ubm.means.ravel()) * scale.ravel()).astype(np.float32)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Scale (..., N) vectors to length 1."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    if not lengths.all():
        raise InputError("a vector of zeros has no direction")
    return vectors / lengths
