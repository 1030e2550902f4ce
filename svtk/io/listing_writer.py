"""Writing columns as a list of trials, a block at a time."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from svtk import native
from svtk.io.files import open_output
from svtk.io.listing import Column
from svtk.io.score_record import HEAD_BYTES, Extent
from svtk.io.text import compressed

_BLOCK_ROWS = 1 << 14
_NUMBER_BYTES = 32  # ROOM in native/lines.c


def _text(columns: Sequence[Column], numbers: np.ndarray | None, separator: str) -> Iterator[bytes]:
    words = [f"{value}{separator}".encode() for column in columns for value in column.values]
    text, lengths = np.frombuffer(b"".join(words), np.uint8), np.array([len(word) for word in words], np.int64)
    starts, firsts = np.append(0, lengths.cumsum()), np.cumsum([0, *(len(column.values) for column in columns[:-1])])
    if numbers is not None and len(numbers) != len(columns[0].codes):
        raise ValueError(f"expected {len(columns[0].codes)} numbers, found {len(numbers)}")
    for start in range(0, len(columns[0].codes), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        chosen = np.array([column.codes[rows] for column in columns], np.int64) + firsts[:, None]
        values = np.empty(0) if numbers is None else np.ascontiguousarray(numbers[rows], np.float64)
        if chosen.min() < 0:  # `take` checks the other bound
            raise IndexError("a column has a negative code")
        lines = np.empty(lengths.take(chosen).sum() + _NUMBER_BYTES * len(values), np.uint8)
        yield lines[: native.write_lines(text, starts, chosen, *chosen.shape, len(values), values, lines)].tobytes()


def write_listing(
    name: str,
    columns: Sequence[Column],
    numbers: np.ndarray | None = None,
    separator: str = " ",
    header: Sequence[str] = (),
) -> Extent:
    """Write text columns, then (N,) numbers to 12 significant digits. A name that ends in .gz is gzipped."""
    first = [separator.join(header).encode() + b"\n"] if header else []
    head, size = b"", 0
    with open_output(name) as raw, compressed(raw, name) as file:
        for block in chain(first, _text(columns, numbers, separator)):
            file.write(block)
            head, size = (head + block[:HEAD_BYTES])[:HEAD_BYTES], size + len(block)
    return Extent(head, size)
