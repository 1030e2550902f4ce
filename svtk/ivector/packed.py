"""Symmetric float32 matrices in LAPACK's rectangular full packed format.

An (R, R) matrix is one row of R (R + 1) / 2 values. Weighted sums of many are then one matrix product at half the
cost and memory, and LAPACK factorises and inverts the rows where they lie.
"""

from functools import cache

import numpy as np


def length(side: int) -> int:
    """The number of values in a packed (side, side) matrix."""
    return side * (side + 1) // 2


@cache
def diagonal(side: int) -> np.ndarray:
    """(side,) the places of the diagonal in a packed matrix."""
    from scipy.linalg.lapack import strttf

    return np.flatnonzero(strttf(np.eye(side, dtype=np.float32))[0])


def products(matrices: np.ndarray) -> np.ndarray:
    """(M, D, R) -> (M, R (R + 1) / 2): A'A of each matrix A."""
    from scipy.linalg.lapack import ssfrk

    count, dim, side = matrices.shape
    result = np.zeros((count, length(side)), np.float32)
    for matrix, row in zip(matrices, result, strict=True):
        ssfrk(side, dim, 1.0, matrix.T, 0.0, row, overwrite_c=True)
    return result


def unpack(row: np.ndarray, side: int) -> np.ndarray:
    """A packed matrix -> (side, side)."""
    from scipy.linalg.lapack import stfttr

    upper = np.triu(stfttr(side, row)[0])
    return upper + np.triu(upper, 1).T


def solve(row: np.ndarray, right: np.ndarray) -> np.ndarray:
    """X (R, K) with A X = right (R, K). The packed, positive definite A is overwritten by its Cholesky factor."""
    from scipy.linalg.lapack import spftrf, spftrs

    if spftrf(len(right), row, overwrite_a=True)[1]:
        raise np.linalg.LinAlgError("a matrix is not positive definite")
    return spftrs(len(right), row, right)[0]


def second_moment(factor: np.ndarray, mean: np.ndarray) -> None:
    """Overwrite the packed Cholesky factor of a Gaussian's precision L by L^-1 + mean mean'."""
    from scipy.linalg.lapack import spftri, ssfrk

    spftri(len(mean), factor, overwrite_a=True)
    ssfrk(len(mean), 1, 1.0, mean[:, None], 1.0, factor, overwrite_c=True)
