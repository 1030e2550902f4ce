"""The leading principal axes of many long vectors, without a matrix whose side is their number or their length."""

import numpy as np


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of the columns' span. Through their Gram matrix it costs a tenth of a QR decomposition."""
    values, rotation = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    kept = values > 1e-6 * values.max(initial=0)
    return columns @ (rotation[:, kept] / np.sqrt(values[kept])).astype(np.float32)


def leading_axes(rows: np.ndarray, rank: int, spare: int = 30) -> tuple[np.ndarray, np.ndarray]:
    """(N, K) float32 -> at most `rank` falling eigenvalues of rows' rows / N, and their unit eigenvectors (R, K).

    They come from a seeded subspace iteration. It carries `spare` more directions, which the last axes need in order to
    converge. R is below `rank` if the rows span fewer directions.
    """
    axes = rows.T @ np.random.default_rng(0).standard_normal((len(rows), rank + spare), np.float32)
    for _ in range(2):
        axes = rows.T @ _orthonormal(rows @ _orthonormal(axes))
    values, rotation = np.linalg.eigh((axes.T @ axes).astype(np.float64))
    values, rotation = values[::-1][:rank], rotation[:, ::-1][:, :rank]
    return values / len(rows), np.ascontiguousarray((axes @ (rotation / np.sqrt(values)).astype(np.float32)).T)
