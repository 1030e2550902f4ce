"""A set's lists, what one line of them says whatever its layout, and the splitting of a line into cells."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from svtk.corpus.dataset import SEXES
from svtk.corpus.sides import CallSide, parse_side
from svtk.errors import InputError
from svtk.io.columns import LABELS

YES_NO = dict.fromkeys(("y", "yes", "true", "1"), True) | dict.fromkeys(("n", "no", "false", "0"), False)


@dataclass(frozen=True)
class Lists:
    """The paths of one set's lists, by role."""

    trn: Sequence[str] = ()  # enrolment lists, or folders in which each file is a model
    ndx: Sequence[str] = ()  # trial lists
    key: Sequence[str] = ()  # trial keys and model keys
    segment_key: Sequence[str] = ()  # the speakers of segments
    order: str | None = None  # of a trial list with two bare columns: model-first or test-first


class Row(NamedTuple):
    """What one line says. Each layout fills in the part that it has."""

    model: str
    sides: tuple[CallSide, ...] = ()  # a model's enrolment, or a trial's test
    sex: str | None = None
    target: bool | None = None
    scored: bool = True
    conditions: tuple[str, ...] = ()
    speaker: str | None = None
    continues: bool = False  # lists with a header give a model one line for each segment
    enrolment: CallSide | None = None  # of a trial that names a recording in place of a model
    flags: int = 0  # how many flags were known by their position
    model_first: bool = True  # the model is the first cell, and the others would mean the same after another model


def is_sex(text: str) -> bool:
    """Whether a cell is m, f, male or female, in any letter case."""
    return text.lower() in SEXES


def parse_label(text: str) -> bool:
    """True for a target and False for a nontarget, given as a word, as 1 or 0, or as True or False."""
    if (target := LABELS.get(text.lower(), YES_NO.get(text.lower()))) is None:
        raise InputError(f"expected the label target or nontarget, found {text[:40]!r}")
    return target


def is_unscored(speaker: str) -> bool:
    """Whether a key's speaker is NOT_SCORED."""
    return speaker.upper() == "NOT_SCORED"


def pair_of_recordings(enrolment: str, test: str, target: bool | None = None) -> Row:
    """VoxCeleb's trial. Ids keep their folders, since base names repeat."""
    first, second = (parse_side(path, None, True) for path in (enrolment, test))
    return Row(first.id, (second,), target=target, enrolment=first)


def split_at(line: str, delimiter: str) -> list[str]:
    """The stripped cells of a CSV line, without empty ones at its end."""
    try:
        return [cell.strip() for cell in next(csv.reader([line.rstrip(delimiter)], delimiter=delimiter))] or [""]
    except csv.Error as error:
        raise InputError(str(error)) from None


def split_cells(line: str) -> list[str]:
    """Split at commas or semicolons if the first field ends in one, else at tabs or blanks."""
    if match := re.match(r'(?:"[^"]*"|[^\s,;]*) *([,;])', line):
        return split_at(line, match[1])
    return split_at(line, "\t") if line.startswith('"') else line.split()
