"""Lists of trials as columns, read a block at a time by polars.

Text columns come back as codes into their distinct values, so memory is a few bytes a cell however long the ids are.
"""

import io
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, TYPE_CHECKING, NamedTuple

import numpy as np

from svtk.errors import InputError, located
from svtk.io.columns import BLANKS, ROLES, Layout, split, tell_layout
from svtk.io.files import open_input
from svtk.io.score_record import HEAD_BYTES, Extent
from svtk.io.text import checked_line, decompressed, parse_number

if TYPE_CHECKING:
    import polars as pl

MAX_TRIALS = 500_000_000
_BLOCK_BYTES = 1 << 23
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


def _parse(block: bytes, separator: str, width: int, score_at: int | None) -> "pl.DataFrame":
    import polars as pl

    schema = {f"c{at}": pl.Float64 if at == score_at else pl.String for at in range(width)}
    # The header keeps polars from guessing at the first line: it takes ids such as `x^` for compressed data.
    header = separator.join(schema).encode() + b"\n"
    return pl.read_csv(header + block, separator=separator, quote_char=None, schema=schema)


def _as_saved_by_a_program(block: bytes, layout: Layout, score_at: int | None) -> "pl.DataFrame | None":
    """None unless every line has exactly its cells and one separator between them."""
    import polars as pl

    separator = "\t" if layout.separator == BLANKS and b"\t" in block else layout.separator
    odd = [*'\0\t "'.replace(separator, ""), *("" if block.isascii() else "\ufeff\xa0")]
    if layout.rest or any(character.encode() in block for character in odd):
        return None
    try:
        frame = _parse(block, separator, len(layout.columns), score_at)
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


class _Gatherer:
    """Turns one text column into codes, a block at a time."""

    def __init__(self) -> None:
        import polars as pl

        self._type = pl.Categorical(pl.Categories.random())
        self._blocks: list[np.ndarray] = []
        self._values: list[pl.Series] = []

    def add(self, text: "pl.Series") -> None:
        text, lengths = text.fill_null("") if text.has_nulls() else text, None
        if text.head(200).rle_id()[-1] < 20:  # a sorted column, or labels: look up each run once
            runs = text.rle().struct
            text, lengths = runs["value"], runs["len"].to_numpy()
        coded = text.cast(self._type)
        codes = coded.to_physical().to_numpy()
        self._values.append(coded.unique(maintain_order=True))
        self._blocks.append(codes if lengths is None else np.repeat(codes, lengths))

    def finish(self) -> Column:
        import polars as pl

        # With several threads, polars' own codes are in no fixed order.
        distinct = pl.concat(self._values).unique(maintain_order=True)
        theirs = distinct.to_physical().to_numpy()
        ours = np.empty(int(theirs.max()) + 1, np.int8 if len(theirs) < 128 else np.int32)
        ours[theirs] = np.arange(len(theirs))
        codes, end = np.empty(sum(map(len, self._blocks)), ours.dtype), 0
        for block in self._blocks:
            ours.take(block, out=codes[end : (end := end + len(block))], mode="clip")
        return Column(distinct.to_list(), codes)


def _frames(file: IO[bytes], listing: Listing, kind: str | Layout) -> Iterator["pl.DataFrame"]:
    """The rows of each block. Only a score file's scores are numbers."""
    for number, block in enumerate(_blocks(file, listing)):
        block = block if number else _start(block, listing, kind)
        layout = listing.layout
        score_at = layout.columns.index("score") if kind == "scores" else None
        if (frame := _as_saved_by_a_program(block, layout, score_at)) is not None:
            listing.rows += len(frame)
        else:
            frame = _parse(_tidied(block, listing, score_at), "\t", len(layout.columns), score_at)
        if listing.rows > MAX_TRIALS:
            raise InputError(f"{listing.name}: expected at most {MAX_TRIALS} trials")
        if score_at == len(layout.columns) - 1:
            _refuse_cut_number(block, listing)
        if len(frame):
            yield frame


def read_listing(name: str, kind: str | Layout, metadata: bool = False, expected: int = 0) -> Listing:
    """Read a list of one of tell_layout's kinds, or of a given layout. It may be gzipped.

    Columns with no role are kept only with `metadata`. `expected`, a count of rows, is for the message on failure.
    """
    listing, texts, scores = Listing(name), defaultdict[str, _Gatherer](_Gatherer), [np.empty(0)]
    try:
        with open_input(name) as raw, decompressed(raw, name) as file:
            for frame in _frames(file, listing, kind):
                for role, cells in zip(listing.layout.columns, frame, strict=True):
                    if cells.dtype.is_float():
                        scores.append(cells.to_numpy())
                    elif role not in ("-", "score") and (metadata or role in (*ROLES, "scored")):
                        texts[role].add(cells)
    except InputError as error:
        if 0 < listing.rows < expected:  # a producer that died leaves half a line, or only its exit status
            raise InputError(f"{error}; expected {expected} trials, found {listing.rows} before that") from None
        raise
    listing.scores = np.concatenate(scores)
    listing.columns = dict.fromkeys(("model", "test"), Column([], np.empty(0, np.int32)))
    listing.columns |= {role: texts.pop(role).finish() for role in list(texts)}
    return listing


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
