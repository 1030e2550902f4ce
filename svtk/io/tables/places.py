"""The values of an index's lines."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from svtk.io.files import note_input


class Place(NamedTuple):
    """Where an entry is: `path:offset[ranges]`."""

    path: str
    offset: int | None = None
    ranges: str | None = None


def parse_place(value: str) -> Place:
    """Split an index's value. Whatever is not an offset or a range belongs to the path."""
    match = re.fullmatch(r"(.+?)(?::(\d{1,18}))?(?:\[([\d:,]*)\])?", value, re.DOTALL | re.ASCII)
    assert match
    return Place(match[1], None if match[2] is None else int(match[2]), match[3])


def note_archives(values: Iterable[str]) -> None:
    """Count the archives that an index points to as inputs, though they are not opened."""
    for path in {parse_place(value).path for value in values}:
        note_input(path)
