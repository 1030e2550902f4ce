"""Lists of trials as columns, read a block at a time by polars.

Text columns come back as codes into their distinct values, so memory is a few bytes a cell however long the ids are.
Python alone gives the same columns for a short list of ids, which it reads in less time than polars takes to load, and
in a forked process where polars would hang.
"""

import io
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np

from svtk.errors import InputError, located
from svtk.io import forks
from svtk.io.columns import BLANKS, ROLES, Layout, split, tell_layout
from svtk.io.files import open_input
from svtk.io.score_record import HEAD_BYTES, Extent
from svtk.io.text import Report, checked_line, decompressed, parse_number, refuse

if TYPE_CHECKING:
    import polars as pl

MAX_TRIALS = 500_000_000
_BLOCK_BYTES = 1 << 23
_SHORT_BYTES = 1 << 21  # a shorter list of ids is read in less time than polars takes to import
_SAMPLE_LINES = 1000  # from which the layout is told


class Column(NamedTuple):
    """Row n holds values[codes[n]]. The values are distinct, and in the order in which they first appear."""

    values: list[str]
    codes: np.ndarray  # (N,)

    def first_row(self, code: int) -> int:
        """The first row that holds values[code]."""
        return int(np.argmax(self.codes == code))


def combine(*columns: Column) -> tuple[list[tuple[str, ...]], np.ndarray]:
    """The distinct combinations of these columns' values, and the (N,) number of each row's.

    It keeps a table of all that could occur, so only the first column may have many values.
    """
    sizes, codes = [len(column.values) for column in columns], columns[0].codes.astype(np.int32)
    for column in columns[1:]:
        codes *= len(column.values)
        codes += column.codes
    used = np.bincount(codes) > 0
    own = zip(columns, np.unravel_index(np.flatnonzero(used), sizes), strict=True)
    found = list(zip(*([column.values[code] for code in each.tolist()] for column, each in own), strict=True))
    return found, (np.cumsum(used, dtype=np.int32) - 1)[codes]


def recode(values: list[str], codes: np.ndarray) -> Column:
    """The column whose row n is values[codes[n]], where the values need not be distinct."""
    numbers: dict[str, int] = {}
    index = np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int32)
    return Column(list(numbers), index[codes])


@dataclass(eq=False)
class Listing:
    """One file's rows."""

    name: str
    layout: Layout
    columns: dict[str, Column] = field(default_factory=dict)
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    extent: Extent = field(default_factory=lambda: Extent(b"", 0))
    rows: int = 0
    skipped: list[int] = field(default_factory=list)  # for each line that is no row, how many rows came before it

    def where(self, row: int | np.integer) -> str:
        """`file:line` of a row."""
        return f"{self.name}:{row + 1 + bisect(self.skipped, row)}"


def _lines(block: bytes, name: str, before: int) -> Iterator[str]:
    """Every line, as "" if it is blank or a spreadsheet's empty row."""
    for number, raw in enumerate(io.BytesIO(block), before + 1):
        line = checked_line(raw.decode(errors="surrogateescape"), name, number).rstrip()
        yield line if line.strip(",; \t") else ""


def _parse(block: bytes, separator: str, width: int, score_at: int | None) -> "pl.DataFrame":
    import polars as pl

    schema = {f"c{at}": pl.Float64 if at == score_at else pl.String for at in range(width)}
    # The header keeps polars from guessing at the first line: it takes ids such as `x^` for compressed data.
    header = separator.join(schema).encode() + b"\n"
    return pl.read_csv(header + block, separator=separator, quote_char=None, schema=schema)


def _sole_separator(block: bytes, layout: Layout) -> str | None:
    """The separator of a block that has no quotes, comments, headers or stray blanks. None for any other block."""
    separator = "\t" if layout.separator == BLANKS and b"\t" in block else layout.separator
    odd = [*'\0\t "'.replace(separator, ""), *("" if block.isascii() else "\ufeff\xa0")]
    odd += filter(None, [layout.header_line, "# " * (b"#" in block), "#\t" * (b"#" in block)])
    return None if layout.rest or any(text.encode() in block for text in odd) else separator


def _cells_as_saved_by_a_program(block: bytes, layout: Layout) -> list[str] | None:
    """`_as_saved_by_a_program` without polars, for ASCII text: every cell, row after row."""
    if not (separator := _sole_separator(block, layout)) or not block.isascii():
        return None
    row = (separator * (len(layout.columns) - 1) + "\n").encode()
    in_cells = bytes(range(ord("!"), 127)).replace(separator.encode(), b"")
    *cells, unended = block.decode().replace("\n", separator).split(separator)
    whole = block.translate(None, in_cells) == row * block.count(b"\n") and all(cells) and not unended
    return cells if whole else None


def _as_saved_by_a_program(block: bytes, layout: Layout, score_at: int | None) -> "pl.DataFrame | None":
    """None unless every line has exactly its cells and one separator between them."""
    import polars as pl

    if not (separator := _sole_separator(block, layout)):
        return None
    try:
        frame = _parse(block, separator, len(layout.columns), score_at)
    except pl.exceptions.PolarsError:
        return None
    whole = all(not each.has_nulls() and (each.dtype != pl.Float64 or each.is_finite().all()) for each in frame)
    return frame if whole else None


def _tidied(block: bytes, listing: Listing, score_at: int | None, blank: str, report: Report) -> bytes:
    """The block as a program would have saved it, with tabs between cells and `blank` for the blanks inside one."""
    layout, tidy = listing.layout, list[str]()
    width = len(layout.columns)
    # An empty flag of NIST's may be one that was cut off, which would move the others.
    flags = ("condition", "scored") if "condition8" in layout.columns else ()
    needed = [at for at, name in enumerate(layout.columns) if name in ROLES or name.startswith(flags)]
    # Only a separator shows which cell is empty.
    fewest = width if layout.separator == BLANKS and not layout.rest else needed[-1] + 1

    def tidied(line: str) -> str:
        cells = split(line, layout.separator)
        cells = [blank.join(cell.split()) for cell in (cells if layout.rest else layout.with_paths_joined(cells))]
        if layout.rest:
            cells[width - 1 :] = [" ".join(cells[width - 1 :])] * (len(cells) >= width)
        if not fewest <= len(cells) <= width or not all(cells[at] for at in needed):
            hint = "" if listing.rows or layout.header else "; if that is a title, put `# ` before it"
            raise InputError(f"expected `{layout}`, found {line[:80]!r}{hint}")
        if score_at is not None:  # between semicolons, a comma can only be the decimal one
            text = cells[score_at].replace(",", ".") if layout.separator == ";" else cells[score_at]
            cells[score_at] = repr(parse_number(text))
        return "\t".join(cells + [""] * (width - len(cells))) + "\n"

    for line in _lines(block, listing.name, listing.rows + len(listing.skipped)):
        try:
            if layout.holds_row(line):
                tidy.append(tidied(line))
                listing.rows += 1
                continue
        except InputError as error:
            report(f"{listing.where(listing.rows)}: {error}")
        listing.skipped.append(listing.rows)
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


class _PlainGatherer:
    """`_Gatherer` for lists of text, without polars."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._blocks: list[np.ndarray] = []

    def add(self, text: list[str]) -> None:
        self._blocks.append(np.array([self._codes.setdefault(cell, len(self._codes)) for cell in text], np.int32))

    def finish(self) -> Column:
        return Column(list(self._codes), np.concatenate(self._blocks))


def _plain_columns(block: bytes, listing: Listing, score_at: int | None, blank: str, report: Report) -> list[Any]:
    """A block's columns, as lists of text. Its rows are counted in the listing."""
    width = len(listing.layout.columns)
    if score_at is None and (cells := _cells_as_saved_by_a_program(block, listing.layout)):
        listing.rows += len(cells) // width
    else:
        cells = _tidied(block, listing, score_at, blank, report).decode().replace("\n", "\t").split("\t")[:-1]
    return [cells[at::width] for at in range(width)]


def _columns(block: bytes, listing: Listing, score_at: int | None, blank: str, report: Report) -> list[Any]:
    """A block's columns, as polars' series. Its rows are counted in the listing."""
    width = len(listing.layout.columns)
    if (frame := _as_saved_by_a_program(block, listing.layout, score_at)) is None:
        return _parse(_tidied(block, listing, score_at, blank, report), "\t", width, score_at).get_columns()
    listing.rows += len(frame)
    return frame.get_columns()


class ListFile:
    """An open list. Its `sample` of first lines shows what it is, and it can then be read once, even from a pipe."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name, self._extent, self._rest = name, Extent(b"", 0), self._blocks(file)
        self._first = next(self._rest, b"")
        self.sample = list(islice(filter(None, _lines(self._first, name, 0)), _SAMPLE_LINES))

    def _blocks(self, file: IO[bytes]) -> Iterator[bytes]:
        """Whole lines, each ending in a line feed but perhaps the file's last."""
        while block := file.read(_BLOCK_BYTES) + file.readline():
            self._extent = Extent(self._extent.head or block[:HEAD_BYTES], self._extent.size + len(block))
            yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block

    def layout(self, kind: str) -> Layout:
        """Its layout as one of `tell_layout`'s kinds."""
        with located(self.name):
            return tell_layout(self.sample, kind)

    def lines(self) -> Iterator[str]:
        """Every line, as "" if it is blank. They are all held at once, so this is not for trials."""
        return _lines(b"".join([self._first, *self._rest]), self.name, 0)

    def _frames(
        self, listing: Listing, score_at: int | None, blank: str, report: Report, plain: bool
    ) -> Iterator[list[Any]]:
        layout = listing.layout
        listing.skipped = [0 for _ in takewhile(lambda x: not layout.holds_row(x), _lines(self._first, self.name, 0))]
        leading = len(listing.skipped)
        for block in chain(self._first.split(b"\n", leading)[leading:], self._rest):
            columns = (_plain_columns if plain else _columns)(block, listing, score_at, blank, report)
            if listing.rows > MAX_TRIALS:
                raise InputError(f"{self.name}: expected at most {MAX_TRIALS} trials")
            if score_at == len(layout.columns) - 1:
                _refuse_cut_number(block, listing)
            if len(columns[0]):
                yield columns

    def read(
        self, listing: Listing, scores: bool = False, metadata: bool = False, blank: str = "_", report: Report = refuse
    ) -> Listing:
        """Fill in a listing that has its layout. Bad lines go to `report`, and blanks inside a cell become `blank`.

        The score column is kept only with `scores`, and columns with no role only with `metadata`.
        """
        roles, numbers = listing.layout.columns, [np.empty(0)]
        plain = forks.polars_may_hang or (not scores and len(self._first) < _SHORT_BYTES)
        texts = defaultdict[str, _Gatherer | _PlainGatherer](_PlainGatherer if plain else _Gatherer)
        for columns in self._frames(listing, roles.index("score") if scores else None, blank, report, plain):
            for role, cells in zip(roles, columns, strict=True):
                if scores and role == "score":
                    numbers.append(np.asarray(cells, float))
                elif role not in ("-", "score") and (metadata or role in (*ROLES, "scored")):
                    texts[role].add(cells)
        listing.scores, listing.extent = np.concatenate(numbers), self._extent
        listing.columns = dict.fromkeys(("model", "test"), Column([], np.empty(0, np.int32)))
        listing.columns |= {role: texts.pop(role).finish() for role in list(texts)}
        return listing


@contextmanager
def open_list(name: str) -> Iterator[ListFile]:
    """A list, which may be gzipped."""
    with open_input(name) as raw, decompressed(raw, name) as file:
        yield ListFile(file, name)


def read_listing(name: str, kind: str | Layout, metadata: bool = False, expected: int = 0) -> Listing:
    """Read a list of one of `tell_layout`'s kinds, or of a given layout.

    Columns with no role are kept only with `metadata`. `expected`, a count of rows, is for the message on failure.
    """
    listing = Listing(name, Layout(()))
    try:
        with open_list(name) as file:
            listing.layout = kind if isinstance(kind, Layout) else file.layout(kind)
            return file.read(listing, kind == "scores", metadata)
    except InputError as error:
        if 0 < listing.rows < expected:  # a producer that died leaves half a line, or only its exit status
            raise InputError(f"{error}; expected {expected} trials, found {listing.rows} before that") from None
        raise
