"""A list of the files that a recipe's step read and wrote, from which the next run tells whether it is out of date."""

import json
import os
from collections.abc import Iterable
from typing import NamedTuple

VARIABLE = "SVTK_LEDGER"  # the file that a stage appends its entries to


class FileState(NamedTuple):
    """A file, and its size and times when it was used."""

    path: str
    state: list[int] | None  # None for a file that was looked for and not found
    written: bool = False

    def holds(self) -> bool:
        """True if the file is still as it was."""
        return state_of(self.path) == self.state


def state_of(path: str) -> list[int] | None:
    """The change time catches what size and modification time miss: `cp -p`, `mv` and `touch -r`."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def append(path: str, entries: Iterable[FileState]) -> None:
    """Add entries in one write, so that the stages of a pipeline do not interleave."""
    with open(path, "ab", buffering=0) as file:
        data = (json.dumps(list(entries)) + "\n").encode()
        if file.write(data) != len(data):
            raise OSError(f"could not write all of {path}")


def read(path: str) -> list[FileState]:
    """Every entry, in the order of writing."""
    with open(path, "rb") as file:
        return [FileState(*entry) for line in file for entry in json.loads(line)]
