"""Lists of trials as columns, read and written a block at a time by polars.

Text columns come back as codes into their distinct values, so memory is a few bytes a cell however long the ids are.
"""

import io
import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np

from svtk.errors import InputError, located
from svtk.io.columns import BLANKS, ROLES, Layout, split, tell_layout
from svtk.io.files import open_input, open_output
from svtk.io.score_record import HEAD_BYTES, Extent
from svtk.io.text import checked_line, compressed, decompressed, parse_number

if TYPE_CHECKING:
    import polars as pl

MAX_TRIALS = 500_000_000
_BLOCK_BYTES = 1 << 23
_BLOCK_ROWS = 1 << 18
_SAMPLE_LINES = 1000  # from which the layout is told


class Column(NamedTuple):
    """Row n holds values[codes[n]]. The values are distinct, and in the order in which they first appear."""

    values: list[str]
    codes: np.ndarray  # (N,)


@dataclass(eq=False)
class Listing:
    """One file's rows."""

    name: str
    layout: Layout = field(default_factory=lambda: Layout(()))
    columns: dict[str, Column] = field(default_factory=dict)
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    extent: Extent = field(default_factory=lambda: Extent(b"", 0))
    rows: int = 0
    skipped: list[int] = field(default_factory=list)  # for each line that is no row, how many rows came before it

    def where(self, row: int | np.integer) -> str:
        """`file:line` of a row."""
        return f"{self.name}:{row + 1 + bisect(self.skipped, row)}"


def _blocks(file: IO[bytes], listing: Listing) -> Iterator[bytes]:
    """Whole lines, each ending in a line feed but perhaps the file's last."""
    while block := file.read(_BLOCK_BYTES) + file.readline():
        listing.extent = Extent(listing.extent.head or block[:HEAD_BYTES], listing.extent.size + len(block))
        yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _lines(block: bytes, name: str, before: int) -> Iterator[str]:
    """Every line, as "" if it is blank or a spreadsheet's empty row."""
    for number, raw in enumerate(io.BytesIO(block), before + 1):
        line = checked_line(raw.decode(errors="surrogateescape"), name, number).rstrip()
        yield line if line.strip(",; \t") else ""


def _start(block: bytes, listing: Listing, kind: str | Layout) -> bytes:
    """Set the listing's layout from the first block, and return what follows its comments and header."""
    if isinstance(kind, Layout):
        listing.layout = kind
        return block
    sample = list(
        islice(((n, line) for n, line in enumerate(_lines(block, listing.name, 0), 1) if line), _SAMPLE_LINES)
    )
    with located(listing.name):
        listing.layout, leading = tell_layout([line for _, line in sample], kind)
    listing.skipped = [0] * (sample[leading - 1][0] if leading else 0)
    return b"".join(block.split(b"\n", len(listing.skipped))[len(listing.skipped) :]) if leading else block


def _parse(block: bytes, separator: str, schema: dict[str, Any]) -> "pl.DataFrame":
    import polars as pl

    # The header keeps polars from guessing at the first line: it takes ids such as `x^` for compressed data.
    header = separator.join(schema).encode() + b"\n"
    return pl.read_csv(header + block, separator=separator, quote_char=None, schema=schema)


def _as_saved_by_a_program(block: bytes, layout: Layout, schema: dict[str, Any]) -> "pl.DataFrame | None":
    """None unless every line has exactly its cells and one separator between them."""
    import polars as pl

    separator = "\t" if layout.separator == BLANKS and b"\t" in block else layout.separator
    odd = [*'\0\t "'.replace(separator, ""), *("" if block.isascii() else "\ufeff\xa0")]
    if layout.rest or any(character.encode() in block for character in odd):
        return None
    try:
        frame = _parse(block, separator, schema)
    except pl.exceptions.PolarsError:
        return None
    whole = all(not each.has_nulls() and (each.dtype != pl.Float64 or each.is_finite().all()) for each in frame)
    return frame if whole else None


def _tidied(block: bytes, listing: Listing, score_at: int | None) -> bytes:
    """The block as a program would have saved it, with tabs. This finds the line at fault, if there is one."""
    layout, tidy = listing.layout, list[str]()
    width = len(layout.columns)
    needed = [at for at, name in enumerate(layout.columns) if name in ROLES]
    # Only a separator shows which cell is empty.
    fewest = width if layout.separator == BLANKS and not layout.rest else needed[-1] + 1
    for line in _lines(block, listing.name, listing.rows + len(listing.skipped)):
        if not line:
            listing.skipped.append(listing.rows)
            continue
        try:
            cells = split(line, layout.separator)
            if layout.rest:
                cells[width - 1 :] = [" ".join(cells[width - 1 :])] * (len(cells) >= width)
            if not fewest <= len(cells) <= width or not all(cells[at] for at in needed):
                raise InputError(f"expected `{layout}`, found {line[:80]!r}")
            if score_at is not None:  # between semicolons, a comma can only be the decimal one
                text = cells[score_at].replace(",", ".") if layout.separator == ";" else cells[score_at]
                cells[score_at] = repr(parse_number(text))
        except InputError as error:
            raise InputError(f"{listing.where(listing.rows)}: {error}") from None
        if layout.separator != BLANKS:
            cells = ["_".join(cell.split()) for cell in cells]
        tidy.append("\t".join(cells + [""] * (width - len(cells))) + "\n")
        listing.rows += 1
    return "".join(tidy).encode()


def _refuse_cut_number(block: bytes, listing: Listing) -> None:
    """A copy or a pipe has no record of its size, but a last number with no line end that lacks digits was cut."""
    lengths = [len(number) for number in re.findall(rb"[\d.]+(?:e[-+]?\d+)?$", block[-4000:], re.MULTILINE)[1:]]
    if block[-1:] in b"0123456789." and len(lengths) >= 4 and lengths[-1] < min(lengths[:-1]) - 1:
        raise InputError(
            f"{listing.where(listing.rows - 1)}: the file looks truncated: its last score is shorter than those before "
            "it, and has no line end. If it is whole, add one"
        )


def _column(series: "pl.Series") -> Column:
    series = series.fill_null("") if series.has_nulls() else series
    distinct = series.unique(maintain_order=True)
    # With several threads, polars' own codes are in no fixed order.
    theirs = distinct.to_physical().to_numpy()
    ours = np.empty(int(theirs.max(initial=0)) + 1, np.min_scalar_type(-len(theirs) - 1))
    ours[theirs] = np.arange(len(theirs))
    return Column(distinct.to_list(), ours[series.to_physical().to_numpy()])


def read_listing(name: str, kind: str | Layout, metadata: bool = False, expected: int = 0) -> Listing:
    """Read a list of one of tell_layout's kinds, or of a given layout. It may be gzipped.

    Columns with no role are kept only with `metadata`. `expected`, a count of rows, is for the message on failure.
    """
    import polars as pl

    listing, frames = Listing(name), list[pl.DataFrame]()
    schema: dict[str, Any] = {}
    try:
        with open_input(name) as raw, decompressed(raw, name) as file:
            for block in _blocks(file, listing):
                if not schema:
                    block = _start(block, listing, kind)
                    kept = {
                        f"c{at}": role
                        for at, role in enumerate(listing.layout.columns)
                        if (kind == "scores" if role == "score" else role in (*ROLES, "scored") or metadata)
                        and role != "-"
                    }
                    schema = {f"c{at}": pl.String for at in range(len(listing.layout.columns))}
                    for key, role in kept.items():
                        schema[key] = pl.Float64 if role == "score" else pl.Categorical(pl.Categories.random())
                    score_at = listing.layout.columns.index("score") if kind == "scores" else None
                if (frame := _as_saved_by_a_program(block, listing.layout, schema)) is not None:
                    listing.rows += len(frame)
                else:
                    frame = _parse(_tidied(block, listing, score_at), "\t", schema)
                if listing.rows > MAX_TRIALS:
                    raise InputError(f"{name}: expected at most {MAX_TRIALS} trials")
                if score_at == len(schema) - 1:
                    _refuse_cut_number(block, listing)
                frames.append(frame.select(list(kept)))
    except InputError as error:
        if 0 < listing.rows < expected:  # a producer that died leaves half a line, or only its exit status
            raise InputError(f"{error}; expected {expected} trials, found {listing.rows} before that") from None
        raise
    if not listing.rows:
        listing.columns = dict.fromkeys(("model", "test"), Column([], np.empty(0, np.int32)))
        return listing
    for key, role in kept.items():
        series = pl.concat([frame.drop_in_place(key) for frame in frames], rechunk=False)
        if role == "score":
            listing.scores = series.to_numpy(writable=True)
        else:
            listing.columns[role] = _column(series)
    return listing


def _text(columns: Sequence[Column], numbers: np.ndarray | None, separator: str) -> Iterator[bytes]:
    import polars as pl

    values = [pl.Series(column.values, dtype=pl.String) for column in columns]
    for start in range(0, len(columns[0].codes), _BLOCK_ROWS):
        rows, whole = slice(start, start + _BLOCK_ROWS), False
        cells = [each.gather(column.codes[rows]) for each, column in zip(values, columns, strict=True)]
        if numbers is not None:
            cells.append(pl.Series(numbers[rows], dtype=pl.Float64).round_sig_figs(12))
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


def flags_of(columns: Mapping[str, Column], most_values: int = 20) -> dict[str, np.ndarray]:
    """An (N,) mask for each condition in metadata: `name` for a Y/N flag, else `name=value`.

    A column with more values, such as one for each speaker or call, is an id and gives none.
    """
    masks = {}
    for name, (values, codes) in columns.items():
        if {value.upper() for value in values} <= {"Y", "N", "N/A", ""}:
            masks[name] = np.array([value.upper() == "Y" for value in values])[codes]
        elif len(values) <= most_values:
            masks |= {f"{name}={value}": codes == code for code, value in enumerate(values) if value}
    return dict(sorted(masks.items()))
