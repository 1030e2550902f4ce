"""Telling which column of a trial list, key or score file is which, by its header or else by its content."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from svtk.errors import InputError

LABELS = {"target": True, "tgt": True, "nontarget": False, "non-target": False, "imp": False, "impostor": False}
LABELS |= {"known_target": True, "known_nontarget": False, "unknown_nontarget": False}  # SRE12's
TRUTH = LABELS | {"1": True, "0": False, "1.0": True, "0.0": False, "true": True, "false": False}
UNSCORED_LABEL = "bad"  # SRE06's label
BLANKS = " "  # the separator that stands for any run of blanks and tabs
ROLES = "model", "test", "side", "label", "score"

_NAMES = {
    "model": "modelid model enrollid enrolid enroll enrol enrollment enrolment reffile utt1 file1 path1 wav1",
    "test": "segmentid segment testsegment testsegmentid testid test comfile utt2 file2 path2 wav2",
    "side": "side channel segmentchannel",
    "label": "targettype trialtype label labels lab istarget target truth groundtruth answer key",
    "score": "score scores sc llr similarity cosine distance",
}
_SCORES = [
    "model test score", "score model test", "model test score label", "model test label score",
    "label model test score", "model test side score", "- - - sex model test side - score",
]  # fmt: skip
_KEYS = [
    "model test label", "label model test", "model test label flags", "model test side label",
    "model test side label flags", "model sex test label", "model sex test side label",
    f"test{' -' * 8} model{' -' * 5} label ...", *(form for form in _SCORES if "label" in form),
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


def _is_id(cell: str) -> bool:
    return bool(cell) and not _is_fraction(cell) and cell.lower() not in LABELS


_FITS: dict[str, Callable[[str], object]] = {
    "model": _is_id,
    "test": _is_id,
    "side": lambda cell: cell.lower() in ("a", "b"),
    "sex": lambda cell: cell.lower() in ("m", "f"),
    "label": lambda cell: cell.lower() in TRUTH or cell.lower() == UNSCORED_LABEL,
    "score": _is_number,
    "condition": lambda cell: cell.upper() in ("Y", "N"),
}


def split(line: str, separator: str) -> list[str]:
    """A line's cells, without the empty ones that a spreadsheet leaves at its end."""
    if separator == BLANKS:
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else None
    except csv.Error as error:
        raise InputError(str(error)) from None
    cells = [cell.strip() for cell in cells or line.split(separator)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


@dataclass(frozen=True)
class Layout:
    """A list's columns. Each is one of ROLES, `-` if it is ignored, or else the name of some metadata."""

    columns: tuple[str, ...]
    separator: str = BLANKS
    header: tuple[str, ...] = ()  # as written
    rest: bool = False  # whether the last column takes all the remaining cells, or none

    def __str__(self) -> str:
        return " ".join(self.header or self.columns)

    def fitting(self, rows: list[list[str]]) -> int:
        """How many of the first rows have this form."""
        tests = [_FITS.get(name.rstrip("0123456789"), bool) for name in self.columns]
        if str(self) == _SCORES[0]:  # in our own layout an id is any text, even 1.5
            tests[:2] = bool, bool

        def fits(cells: list[str]) -> bool:
            return len(cells) == len(tests) and all(test(cell) for test, cell in zip(tests, cells, strict=True))

        return sum(1 for _ in takewhile(fits, rows))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _from_header(lines: list[str], separator: str, needed: str | None) -> Layout | None:
    """None if the first line is no header."""
    cells, *rows = (split(line, separator) for line in (lines[0].removeprefix("#"), *lines[1:]))
    names = list(map(_plain, cells))
    found = {role: [names.index(name) for name in known.split() if name in names] for role, known in _NAMES.items()}
    named = (found["model"] and found["test"]) or found["score"] or {"label", "targettype"}.intersection(names)
    if not named or len(cells) < 2 or any(map(_is_number, cells)):
        return None
    if any(cell == below for row in rows for cell, below in zip(cells[:2], row, strict=False) if cell):
        return None  # a trial whose ids happen to be such names
    if needed == "score" and len(found["score"]) > 1:
        raise InputError(f"expected one column of scores, found {' and '.join(cells[at] for at in found['score'])}")
    place = {role: places[0] for role, places in found.items() if places}
    for role in filter(None, (needed, "model", "test")):
        # The first column is pandas' row numbers if it has no name.
        free = [at for at, name in enumerate(names) if at not in place.values() and name not in ("", "unnamed0")]
        free = [at for at in free if all(at < len(row) and _FITS[role](row[at]) for row in rows)]
        if role not in place and (not free or (role == needed and len(free) > 1)):
            raise InputError(f"expected a column named {role}, found the header {' '.join(cells)[:80]!r}")
        place.setdefault(role, free[0] if free else 0)
    roles = {at: role for role, at in place.items()}
    spelt = ["_".join(cell.lower().split()) for cell in cells]
    spelt = [f"{name}{at + 1}" if name and name in spelt[:at] else name for at, name in enumerate(spelt)]
    columns = [roles.get(at, name if name and name not in ROLES else "-") for at, name in enumerate(spelt)]
    return Layout(tuple(columns), separator, tuple(cells))


def _layout(form: str, width: int, separator: str) -> Layout:
    *columns, last = form.split()
    more = max(width - len(columns), 0)
    if last == "flags":  # the first of SRE10's ten and of SRE12's six is no condition
        first = {10: ["scored"], 6: ["column5"]}.get(more, [])
        columns += first + [f"condition{number + 1}" for number in range(max(more - len(first), 1))]
    else:
        columns += ["-"] * more if last == "..." else [last]
    return Layout(tuple(columns), separator)


def _readings(lines: list[str], forms: list[str]) -> Iterator[tuple[Layout, int]]:
    """Each possible layout, and how many of the first lines fit it."""
    for separator in (BLANKS, "\t", ";", ","):
        if separator in lines[0] or (separator == BLANKS and "\t" in lines[0]):
            rows = [split(line, separator) for line in lines]
            if separator == BLANKS and rows[0][0].endswith((",", ";")):
                continue
            for form in forms:
                # Whole numbers in the first column are ids.
                if not form.startswith("score") or any(_is_fraction(row[0]) for row in rows if row):
                    layout = _layout(form, len(rows[0]), separator)
                    yield layout, layout.fitting(rows)


def tell_layout(lines: list[str], kind: str) -> tuple[Layout, int]:
    """The layout of a list of this kind from its first lines, and how many of them come before its first trial.

    `kind` is scores, key, trials (labelled or not) or pairs (only the ids matter). Where no layout fits, the closest is
    returned, and reading it fails at the line at fault.
    """
    needed, forms = _KINDS[kind]
    comments = sum(1 for _ in takewhile(lambda line: line.split(None, 1)[0] == "#", lines))
    for start in sorted({comments, max(comments - 1, 0)} - {len(lines)}, reverse=True):
        for separator in ("\t", ";", ",", BLANKS):
            if layout := _from_header(lines[start:], separator, needed):
                if start < comments and len(layout.columns) != len(split(lines[-1], separator)):
                    continue  # prose
                return layout, start + 1
    readings = list(_readings(lines[comments:], forms)) if lines[comments:] else []
    best, most = max(readings, key=lambda reading: reading[1], default=(None, 0))
    if not (best and most):
        # Ids may be any text, and whatever scores a trial ignores its third column.
        two = not needed and bool(readings) and len(lines[comments].split()) == 2
        form = "model test" if two else "model test -" if kind == "pairs" else forms[0]
        return Layout(tuple(form.split())), comments

    def meaning(layout: Layout) -> list[str]:
        return [name if name in ROLES[: 3 if kind == "pairs" else 5] else "" for name in layout.columns]

    for other, count in readings:
        if count == len(lines) - comments and other.separator == best.separator and meaning(other) != meaning(best):
            first, second = (each.separator.join(each.columns) for each in (best, other))
            raise InputError(f"the columns could be `{first}` or `{second}`: add the right one as a header")
    return best, comments
