"""How alike the blocks of one recording sound, on a scale that the recording itself sets.

Its mean vector is removed, and with it what all of its voices share: the room, the line and the language. Stretches
that share audio are never compared, since they would be alike whoever spoke.
"""

from typing import NamedTuple

import numpy as np


class Similarity(NamedTuple):
    """Of B blocks. The mean over some pairs is the sum of their `sums`, divided by the sum of their `weights`."""

    sums: np.ndarray  # (B, B)
    weights: np.ndarray  # (B, B)


def _apart(edges: np.ndarray) -> np.ndarray:
    """The (W, W) mask of stretches that share no block, and are not single blocks side by side, as in one word."""
    later = (edges[:, :1] >= edges[:, 1]) & (edges[:, :1] > edges[:, 0] + 1)
    return later | later.T


def of_blocks(scores: np.ndarray, edges: np.ndarray, blocks: int, weight: float = 1.0) -> Similarity:
    """From the (W, W) scores of stretches, and (W, 2) `edges`: each one's first block, and the one after its last.

    A block has an equal share in each stretch that holds it.
    """
    holds, apart = (edges[:, :1] <= np.arange(blocks)) & (np.arange(blocks) < edges[:, 1:]), _apart(edges)
    shares = (holds / holds.sum(0).clip(1)).astype(np.float32)
    return Similarity(*(weight * shares.T @ each.astype(np.float32) @ shares for each in (scores * apart, apart)))


def similarity(vectors: np.ndarray, edges: np.ndarray, blocks: int, weight: float = 1.0) -> Similarity:
    """From the (W, R) vectors of stretches: the standardised cosines of their deviations from their mean."""
    centred, apart = vectors - vectors.mean(0), _apart(edges)
    products = centred @ centred.T
    lengths = np.sqrt(np.diag(products)) + 1e-9
    cosines = products / lengths / lengths[:, None]
    if apart.any():
        cosines = (cosines - cosines[apart].mean()) / (cosines[apart].std() + 1e-9)
    return of_blocks(cosines, edges, blocks, weight)


def combined(parts: list[Similarity]) -> Similarity:
    """The weighted mean of several similarities of the same blocks."""
    return Similarity(*np.sum(parts, axis=0))
