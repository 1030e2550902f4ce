"""What one line of a list says, whatever its layout, and the cutting of a line into cells."""

import csv
import re
from typing import NamedTuple

from svtk.corpus.sides import Side, is_file, parse_side
from svtk.errors import InputError

UNSCORED_LABEL = "bad"
YES_NO = dict.fromkeys(("y", "yes", "true", "1"), True) | dict.fromkeys(("n", "no", "false", "0"), False)


class Row(NamedTuple):
    """What one line says. Each layout fills in the part that it has."""

    model: str
    sides: tuple[Side, ...] = ()  # a model's enrolment, or a trial's test
    sex: str | None = None
    target: bool | None = None
    scored: bool = True
    conditions: tuple[str, ...] = ()
    speaker: str | None = None
    continues: bool = False  # lists with a header give a model one line for each segment
    enrolment: Side | None = None  # of a trial that names a recording in place of a model
    flags: int = 0  # how many flags were known by their position


def is_unscored(speaker: str) -> bool:
    return speaker.upper() == "NOT_SCORED"


def pair_of_recordings(enrolment: str, test: str, target: bool | None = None) -> Row:
    """VoxCeleb's trial. Ids keep their folders, since base names repeat."""
    first, second = (parse_side(path, None, True) for path in (enrolment, test))
    return Row(first.id, (second,), target=target, enrolment=first)


def is_path(model: str) -> bool:
    """Whether a model's column holds a recording in a folder, rather than an id."""
    return "/" in model and is_file(model)


def split_at(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line.rstrip(delimiter)], delimiter=delimiter))] or [""]
    except csv.Error as error:
        raise InputError(str(error)) from None


def split_cells(line: str) -> list[str]:
    """Split at commas or semicolons if the first field ends in one, else at tabs or blanks."""
    if match := re.match(r'(?:"[^"]*"|[^\s,;]*) *([,;])', line):
        return split_at(line, match[1])
    return split_at(line, "\t") if line.startswith('"') else line.split()
