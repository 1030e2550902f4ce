"""Telling which column of a trial list, key or score file is which, by its header or else by its content."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from svtk.errors import InputError
from svtk.io.ids import is_file

LABELS = {"target": True, "tgt": True, "nontarget": False, "non-target": False, "imp": False, "impostor": False}
LABELS |= {"known_target": True, "known_nontarget": False, "unknown_nontarget": False}  # SRE12's
TRUTH = LABELS | {"1": True, "0": False, "1.0": True, "0.0": False, "true": True, "false": False}
UNSCORED_LABEL = "bad"  # SRE06's label
SEXES = {"m": "m", "male": "m", "f": "f", "female": "f"}
SIDES = {"a": 0, "b": 1}
BLANKS = " "  # the separator that stands for any run of blanks and tabs
ROLES = "model", "test", "side", "label", "score", "claimed", "real"  # the last two are Bob's speakers, for a label

# Where two columns fit a role, as `side` and `channel` do, the earlier name has it.
_NAMES = {
    "claimed": "biorefsubjectid claimedid",
    "real": "probesubjectid realid",
    "model": "modelid model enrollid enrolid enroll enrol enrollment enrolment reffile utt1 file1 path1 wav1 "
    "bioreftemplateid biorefreferenceid modellabel claimedid",
    "test": "segmentid segment testsegment testsegmentid testid test comfile utt2 file2 path2 wav2 "
    "probetemplateid probereferenceid testlabel",
    "side": "side channel segmentchannel",
    "label": "targettype trialtype label labels lab istarget target truth groundtruth answer key",
    "score": "score scores sc llr similarity cosine distance",
}
# In the CTS superset, speakerid only counts the subjects.
_SPEAKER_NAMES = _NAMES | {"speaker": "subjectid speakerid speaker", "sex": "gender sex", "filename": "filename"}
_SCORES = [
    "model test score", "score model test", "model test score label", "model test label score",
    "label model test score", "model test side score", "- - - sex model test side - score",
    "model real test score", "claimed model real test score",
]  # fmt: skip
_KEYS = [
    "model test label", "label model test", "model test label flags", "model test side label",
    "model test side label flags", "model sex test label", "model sex test side label",
    f"test{' -' * 8} model{' -' * 5} label ...", *(form for form in _SCORES if "label" in form or "real" in form),
]  # fmt: skip
_PAIRS = ["model test", "model test side", "model sex test", "model sex test side"]
# For each kind of list: the role that it needs beside the ids, and its forms. The first is svtk's own.
_KINDS = {
    "scores": ("score", _SCORES),
    "key": ("label", _KEYS),
    "trials": (None, [*_KEYS, *_PAIRS]),
    "pairs": (None, [*_PAIRS, *_KEYS, *_SCORES]),
}
_is_number = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?").fullmatch
_is_fraction = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?").fullmatch
is_comment = re.compile(r"\s*#+(\s|$)|sep=.$").match  # the second is a spreadsheet's choice of separator


def _is_id(cell: str) -> bool:
    return bool(cell) and not _is_fraction(cell) and cell.lower() not in LABELS


_FITS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("model", "test", "claimed", "real"), _is_id),
    "side": lambda cell: cell.lower() in SIDES,
    "sex": lambda cell: cell.lower() in SEXES,
    "label": lambda cell: cell.lower() in TRUTH or cell.lower() == UNSCORED_LABEL,
    "score": _is_number,
    "condition": lambda cell: cell.upper() in ("Y", "N"),
}


def split(line: str, separator: str | None = None) -> list[str]:
    """A line's cells, without their quotes, and without the empty ones that a spreadsheet leaves at its end.

    With no `separator`, it is the comma or semicolon that ends the first cell, or else blanks.
    """
    if (separator := separator or separator_of(line)) == BLANKS:
        return list(map("".join, re.findall(r'"([^"]*)"(?!\S)|(\S+)', line))) if '"' in line else line.split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else None
    except csv.Error as error:
        raise InputError(str(error)) from None
    cells = [cell.strip() for cell in cells or line.split(separator)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def separator_of(line: str) -> str:
    """The comma or semicolon that ends a line's first cell, or else BLANKS."""
    return match[1] if (match := re.match(r'\s*(?:"[^"]*"|[^\s,;]*) *([,;])', line)) else BLANKS


@dataclass(frozen=True)
class Layout:
    """A list's columns. Each is one of ROLES, `-` if it is ignored, or else the name of some metadata."""

    columns: tuple[str, ...]
    separator: str = BLANKS
    header: tuple[str, ...] = ()  # the names, as written
    header_line: str = ""
    rest: bool = False  # whether the last column takes all the remaining cells, or none

    def __str__(self) -> str:
        return " ".join(self.header or self.columns)

    def holds_row(self, line: str) -> bool:
        """False for a blank line, a comment, and the header, which lists that were joined repeat."""
        return bool(line) and line != self.header_line and not is_comment(line)

    def with_paths_joined(self, cells: list[str]) -> list[str]:
        """The cells of a row with too many, where blanks have cut a recording's path. Its ending shows its end."""
        for at, name in enumerate(self.columns if self.separator == BLANKS and "score" not in self.columns else ()):
            if name in ("model", "test") and (spare := len(cells) - len(self.columns)) > 0:
                end = next((end for end in range(at, at + spare + 1) if is_file(cells[end])), at) + 1
                cells = [*cells[:at], " ".join(cells[at:end]), *cells[end:]]
        return cells

    def fitting(self, rows: list[list[str]]) -> int:
        """How many of the first rows have this form."""
        tests = [_FITS.get(name.rstrip("0123456789"), bool) for name in self.columns]
        if str(self) == _SCORES[0]:  # in our own layout an id is any text, even 1.5
            tests[:2] = bool, bool

        def fits(cells: list[str]) -> bool:
            return len(cells) == len(tests) and all(test(cell) for test, cell in zip(tests, cells, strict=True))

        return sum(1 for _ in takewhile(fits, map(self.with_paths_joined, rows)))


class _Header(NamedTuple):
    """A line that may be a header."""

    line: str
    separator: str
    cells: list[str]
    places: dict[str, list[int]]  # for each role, the columns whose names fit it, the best first
    rows: list[list[str]]  # below it

    def layout(self, place: dict[str, int]) -> Layout:
        """With these columns in these roles. The others are metadata, under their own names."""
        roles = {at: role for role, at in place.items()}
        spelt = ["_".join(cell.lower().split()) for cell in self.cells]
        spelt = [f"{name}{at + 1}" if name and name in spelt[:at] else name for at, name in enumerate(spelt)]
        spelt = [name if name and name not in (*ROLES, *place) else "-" for name in spelt]
        columns = tuple(roles.get(at, name) for at, name in enumerate(spelt))
        return Layout(columns, self.separator, tuple(self.cells), self.line)

    def holds(self, at: int, fits: Callable[[str], object]) -> bool:
        """Whether every row's cell in this column fits. A short row's is empty."""
        return all(fits("".join(row[at : at + 1])) for row in self.rows)


def _find_header(lines: list[str], names: dict[str, str], read: Callable[[_Header], Layout | None]) -> Layout | None:
    """The layout that `read` makes of the first line, or of a comment above it that names the first row's columns."""
    comments = sum(1 for _ in takewhile(is_comment, lines))
    for line in lines[comments::-1] if comments < len(lines) else lines[::-1]:
        for separator in ("\t", ";", ",", BLANKS):
            cells = split(line.removeprefix("#"), separator)
            plain = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
            if len(cells) < 2 or any(map(_is_number, cells)) or set(plain).isdisjoint(" ".join(names.values()).split()):
                continue
            rows = [split(row, separator) for row in lines if row != line and not is_comment(row)]
            if any(cell == below for row in rows for cell, below in zip(cells[:2], row, strict=False) if cell):
                continue  # a trial whose ids happen to be such names
            if line.startswith('"') and {len(row) for row in rows} == {len(cells) + 1}:  # R's row names have no title
                cells, plain = ["", *cells], ["", *plain]
            places = {role: [plain.index(name) for name in own.split() if name in plain] for role, own in names.items()}
            try:
                layout = read(_Header(line, separator, cells, {role: at for role, at in places.items() if at}, rows))
            except InputError:
                if is_comment(line):  # prose
                    continue
                raise
            if layout and (not is_comment(line) or layout.fitting(rows[:1])):
                return layout
    return None


def speaker_header(lines: list[str]) -> Layout | None:
    """The header among a list's first lines, if it names two of the model, the test (a segment) and the speaker."""

    def read(header: _Header) -> Layout | None:
        place = {role: places[0] for role, places in header.places.items()}
        return header.layout(place) if len(place.keys() & {"model", "test", "speaker"}) > 1 else None

    return _find_header(lines, _SPEAKER_NAMES, read)


def _trial_header(header: _Header, kind: str) -> Layout | None:
    """Columns that the header does not name, but that the list needs, are told by their content."""
    needed, cells, place = _KINDS[kind][0], header.cells, {role: places[0] for role, places in header.places.items()}
    labelled = {"label", "targettype"}.intersection(re.sub(r"[\W_]", "", cell.lower()) for cell in cells)
    if not ({"model", "test"} <= place.keys() or "score" in place or labelled):
        return None
    if needed == "score" and len(scores := header.places.get("score", ())) > 1:
        raise InputError(f"expected one column of scores, found {' and '.join(cells[at] for at in scores)}")
    if "label" in place and cells[place["label"]].lower() == "key" and not header.holds(place["label"], _FITS["label"]):
        del place["label"]  # an id

    def free(fits: Callable[[str], object]) -> list[int]:
        # The first column is pandas' row numbers if it has no name.
        unused = (at for at, cell in enumerate(cells) if at not in place.values() and cell not in ("", "Unnamed: 0"))
        return [at for at in unused if header.holds(at, fits)]

    if "label" not in place and len(words := free(lambda cell: cell.lower() in LABELS)) == 1 and header.rows:
        place["label"] = words[0]
    for role in filter(None, (None if needed == "label" and "real" in place else needed, "model", "test")):
        if role not in place:
            if not (found := free(_FITS[role])) or (role == needed and len(found) > 1):
                raise InputError(f"expected a column named {role}, found the header {' '.join(cells)[:80]!r}")
            place[role] = found[0]
    if kind in ("key", "trials"):
        scored = [at for at, cell in enumerate(cells) if cell.lower() == "scored"]
        flags = [at for at in free(lambda cell: cell.upper() in ("Y", "N", "")) if at not in scored]
        flags = [at for at in flags if not header.holds(at, lambda cell: not cell)]
        if len(flags) == 10 and not scored:
            raise InputError("ten flags may be SRE10's, whose first says if a trial is scored: name a column `scored`")
        if len(flags) == (9 if scored else 8):  # SRE08 and SRE10 number their conditions, whatever the header says
            place |= {f"condition{number}": at for number, at in enumerate(flags, 1)}
    return header.layout(place)


def _layout(form: str, width: int, separator: str) -> Layout:
    *columns, last = form.split()
    more = max(width - len(columns), 0)
    if last == "flags":  # the first of SRE10's ten and of SRE12's six is no condition
        first = {10: ["scored"], 6: ["column5"]}.get(more, [])
        columns += first + [f"condition{number + 1}" for number in range(max(more - len(first), 1))]
    else:
        columns += ["-"] * more if last == "..." else [last]
    return Layout(tuple(columns), separator)


class _Rank(NamedTuple):
    """How well a layout reads a list. The fields count in this order."""

    rows: int  # that fit it
    plain: bool  # False for Bob's forms and for paths with blanks, which would fit nearly any row of their width
    letters: int  # columns of sexes or sides, which another layout would have to take for ids


def _readings(lines: list[str], forms: list[str]) -> Iterator[tuple[_Rank, Layout]]:
    for separator in (BLANKS, "\t", ";", ","):
        if separator in lines[0] or (separator == BLANKS and "\t" in lines[0]):
            rows = [split(line, separator) for line in lines]
            if separator == BLANKS and rows[0][0].endswith((",", ";")):
                continue
            for form in forms:
                bob = "real" in form
                # Whole numbers are ids, in the first column and in the last of Bob's.
                if (bob or form.startswith("score")) and not any(_is_fraction(row[-bob]) for row in rows if row):
                    continue
                layout = _layout(form, len(rows[0]), separator)
                count = layout.fitting(rows)
                if bob and not any(row[0] == row[-3] for row in rows[:count]):
                    count = min(count, 1)  # with no target in sight, it is only the last resort
                plain = not bob and all(len(row) == len(layout.columns) for row in rows[:count])
                yield _Rank(count, plain, len({"sex", "side"}.intersection(layout.columns))), layout


def tell_layout(lines: list[str], kind: str) -> Layout:
    """The layout of a list of this kind, from its first lines that are not blank.

    `kind` is scores, key, trials (labelled or not) or pairs (only the ids matter). Where no layout fits, the closest is
    returned, and reading it fails at the line at fault.
    """
    needed, forms = _KINDS[kind]
    if layout := _find_header(lines, _NAMES, lambda header: _trial_header(header, kind)):
        return layout
    lines = [line for line in lines if not is_comment(line)]
    readings = [each for each in _readings(lines, forms) if each[0].rows] if lines else []
    if not readings:
        # Ids may be any text, and whatever scores a trial ignores its third column.
        two = not needed and bool(lines) and len(lines[0].split()) == 2
        return Layout(tuple(("model test" if two else "model test -" if kind == "pairs" else forms[0]).split()))
    rank, best = max(readings, key=lambda reading: reading[0])

    def meaning(layout: Layout) -> list[str]:
        return [name if name in ROLES[: 3 if kind == "pairs" else 5] else "" for name in layout.columns]

    for other in (layout for own, layout in readings if own == rank == (len(lines), True, rank.letters)):
        if other.separator == best.separator and meaning(other) != meaning(best):
            first, second = (each.separator.join(each.columns) for each in (best, other))
            raise InputError(f"the columns could be `{first}` or `{second}`: add the right one as a header")
    if kind != "pairs" and best.columns[-1] == "condition9" and "scored" not in best.columns:
        raise InputError("expected SRE08's 8 flags or SRE10's 10, found 9: name other flags in a header")
    return best
