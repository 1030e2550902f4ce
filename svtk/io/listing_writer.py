"""Writing columns as a list of trials, a block at a time, by polars."""

import io
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from svtk.io.files import open_output
from svtk.io.listing import Column
from svtk.io.score_record import HEAD_BYTES, Extent
from svtk.io.text import compressed

_BLOCK_ROWS = 1 << 16
_POWERS = np.array([float(10**power) for power in range(23)])


def _rounded(numbers: np.ndarray) -> np.ndarray:
    """To 12 significant digits, as far as powers of ten are exact; polars' own rounding is four times slower."""
    size = np.abs(numbers).clip(1e-11, 1e11)
    scale = _POWERS.take(11 - np.floor(np.log10(size)).astype(np.intp), mode="clip")
    return np.where(size > 1e-11, np.rint(numbers * scale) / scale, numbers)


def _text(columns: Sequence[Column], numbers: np.ndarray | None, separator: str) -> Iterator[bytes]:
    import polars as pl

    values = [pl.Series(column.values, dtype=pl.String) for column in columns]
    for start in range(0, len(columns[0].codes), _BLOCK_ROWS):
        rows, whole = slice(start, start + _BLOCK_ROWS), False
        cells = [each.gather(column.codes[rows]) for each, column in zip(values, columns, strict=True)]
        if numbers is not None:
            cells.append(pl.Series(_rounded(numbers[rows].astype(np.float64))))
            whole = (cells[-1] == cells[-1].floor()).any()
        frame, text = pl.DataFrame({str(at): each for at, each in enumerate(cells)}), io.BytesIO()
        frame.write_csv(text, include_header=False, separator=separator, quote_style="never")
        yield text.getvalue().replace(b".0\n", b"\n") if whole else text.getvalue()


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
