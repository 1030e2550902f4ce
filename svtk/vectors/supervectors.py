"""GMM supervectors: adapted means, scaled and stacked so that their dot product is the KL kernel."""

import numpy as np

from svtk.errors import InputError
from svtk.gmm.model import Gmm


def _scaled_blocks(offsets: np.ndarray, scale: np.ndarray, root_lengths: bool) -> np.ndarray:
    """(N, M, D) offsets in deviations and an (N, M) or (M,) scale -> (N, M D) float32 rows of the blocks b.

    With `root_lengths` each block is b / sqrt(|b|), so a few components cannot dominate.
    """
    if root_lengths:
        lengths = scale * np.sqrt(np.einsum("nmd,nmd->nm", offsets, offsets))
        scale = scale / np.sqrt(lengths + np.float32(1e-20))
    return (offsets * scale[..., None]).reshape(len(offsets), -1).astype(np.float32, copy=False)


def supervectors(ubm: Gmm, means: np.ndarray, root_lengths: bool = False) -> np.ndarray:
    """(P M, D) means of P stacked models -> (P, M D) rows of blocks b = sqrt(w) (m - u) / sqrt(v).

    Their dot is the KL kernel. With `root_lengths` each block is b / sqrt(|b|).
    """
    if means.ndim != 2 or means.shape[1] != ubm.dim or len(means) % ubm.size or not len(means):
        raise InputError(f"expected means of the UBM's shape {ubm.means.shape}, found {means.shape}")
    kind = np.result_type(means, np.float32)
    offsets = means.reshape(-1, *ubm.means.shape) - ubm.means.astype(kind)
    offsets /= np.sqrt(ubm.variances, dtype=kind)
    return _scaled_blocks(offsets, np.sqrt(ubm.weights, dtype=kind), root_lengths)


def unit_supervectors(weights: np.ndarray, statistics: np.ndarray, relevance: float, root_lengths: bool) -> np.ndarray:
    """(N, M, D + 1) whitened statistics -> the (N, M D) `supervectors` of their MAP means, scaled to length 1.

    Their blocks are b = sqrt(w) f / (n + r), so the means themselves are never made.
    """
    statistics = statistics.astype(np.float32, copy=False)
    scale = np.sqrt(weights, dtype=np.float32) / (statistics[..., -1] + np.float32(relevance))
    return unit_length(_scaled_blocks(statistics[..., :-1], scale, root_lengths))


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Scale (..., N) vectors to length 1."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    if not lengths.all():
        raise InputError("a vector of zeros has no direction")
    return vectors / lengths
