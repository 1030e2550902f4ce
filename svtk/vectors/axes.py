"""Principal axes, of vectors in memory or of deviations from class means that are read a block at a time."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

BLOCK_VALUES = 1 << 25  # read at once: 128 MB of float32
SPARE_AXES = 30  # enough for the last wanted axes of supervectors to converge in `_sketch`


class Vectors(Protocol):
    """(count, N) vectors: an array, or something that reads the rows that are asked for."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of vectors, and their dimension N."""

    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray:
        """A new (len(rows), N) array."""


def _blocks(shape: tuple[int, ...]) -> list[slice]:
    step = max(1, BLOCK_VALUES // shape[1])
    return [slice(start, start + step) for start in range(0, shape[0], step)]


class Deviations:
    """The float32 vectors minus their class's mean, in the order of the classes. Each of `_blocks` is read on demand.

    `counts` is the classes' sizes, and `mean` the (N,) mean of all. `class_means` has those of the classes that span
    two blocks, or with `keep_means` of every class.
    """

    def __init__(self, vectors: Vectors, labels: Sequence[str], keep_means: bool = False) -> None:
        _, index, self.counts = np.unique(labels, return_inverse=True, return_counts=True)
        self.shape, self._vectors, self._order = vectors.shape, vectors, np.argsort(index, kind="stable")
        self._classes = index[self._order]
        sums: dict[int, np.ndarray] = {}
        self.mean = np.zeros(self.shape[1])
        for rows in _blocks(self.shape):
            for number, members in self._read(rows)[1]:
                total = members.sum(0, dtype=np.float64)
                self.mean += total / self.shape[0]
                if keep_means or len(members) < self.counts[number]:
                    sums[number] = total + sums.get(number, 0)
        self.class_means = {number: total / self.counts[number] for number, total in sums.items()}

    def _read(self, rows: slice) -> tuple[np.ndarray, list[tuple[int, np.ndarray]]]:
        """The vectors, and each class's number with a view of its members among them."""
        block = self._vectors[self._order[rows]]
        numbers, starts = np.unique(self._classes[rows], return_index=True)
        return block, list(zip(numbers.tolist(), np.split(block, starts[1:]), strict=True))

    def __getitem__(self, rows: slice) -> np.ndarray:
        block, classes = self._read(rows)
        for number, members in classes:
            members -= self.class_means[number] if number in self.class_means else members.mean(0, dtype=np.float64)
        return block.astype(np.float32, copy=False)


def _product(rows: Deviations | np.ndarray, wide: bool) -> np.ndarray:
    """In float64, the lower triangle of rows rows' if `wide`, and else rows' rows."""
    product, blocks = np.zeros((min(rows.shape),) * 2), _blocks(rows.shape)
    for number, place in enumerate(blocks):
        block = rows[place]
        if wide:
            product[place, place] = block @ block.T
            for earlier in blocks[:number]:
                product[place, earlier] = block @ rows[earlier].T
        else:
            product += block.T @ block
    return product


def _sketch(rows: np.ndarray, size: int) -> np.ndarray:
    """(count, N) float32 rows -> at most `size` rows with nearly the same leading scatter, by subspace iteration."""
    sketch = np.random.default_rng(0).standard_normal((len(rows), size), np.float32).T @ rows
    for _ in range(2):
        sketch = principal_axes(principal_axes(sketch)[1] @ rows.T)[1] @ rows
    return sketch


def principal_axes(
    rows: Deviations | np.ndarray, most: int | None = None, spare: int | None = None
) -> tuple[np.ndarray, np.ndarray, float]:
    """For S = rows' rows / count: its falling, non-zero eigenvalues (R,), their unit vectors (R, N), and its trace.

    R is at most `most`. The result is exact, and costs a matrix whose side is the smaller of count and N. With `spare`,
    an array is first reduced to `most` + `spare` rows. That needs no such matrix, but the last axes are approximate,
    and the trace covers only the directions of those rows.
    """
    from scipy.linalg import eigh

    count = rows.shape[0]
    if most and spare and isinstance(rows, np.ndarray):
        rows = _sketch(rows, most + spare)
    dim = rows.shape[1]
    if not rows.shape[0]:
        return np.empty(0), np.empty((0, dim), np.float32), 0.0
    product = _product(rows, wide := rows.shape[0] < dim)
    trace, side = float(product.trace()), len(product)
    leading = None if most is None or most >= side else (side - most, side - 1)
    values, vectors = eigh(product.T, lower=False, subset_by_index=leading, overwrite_a=True)  # .T spares a copy
    del product
    kept = np.flatnonzero(values > 1e-6 * values[-1])[::-1]
    values, vectors = values[kept], vectors[:, kept].T
    if not wide:
        return values / count, vectors.astype(np.float32), trace / count
    weights, axes = (vectors / np.sqrt(values[:, None])).astype(np.float32), np.zeros((len(kept), dim), np.float32)
    for place in _blocks(rows.shape):
        block = rows[place]
        for some in _blocks(axes.shape):
            axes[some] += weights[some, place] @ block
    return values / count, axes, trace / count
