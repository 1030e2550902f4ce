"""Walking through a Kaldi archive."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, NamedTuple

import numpy as np

from svtk.errors import InputError, located
from svtk.io.files import note_input, open_input
from svtk.io.provenance import Record
from svtk.io.tables import stamps
from svtk.io.tables.objects import read_with_note

MAX_KEY_BYTES = 4096


class Entry(NamedTuple):
    """An archive's entry. The offset is that of its array, or 0 in a pipe."""

    key: str
    offset: int
    array: np.ndarray


def _read_key(file: IO[bytes]) -> tuple[bytes, str | None]:
    """The whitespace before the next key, and the key; None at the end."""
    whitespace, key = bytearray(), bytearray()
    while (byte := file.read(1)).isspace():
        whitespace += byte
    while byte > b" " and len(key) < MAX_KEY_BYTES:
        key += byte
        byte = file.read(1)
    if not key and not byte:
        return bytes(whitespace), None
    try:
        if byte not in (b" ", b"\t"):
            raise ValueError
        return bytes(whitespace), key.decode("utf-8-sig")
    except ValueError:
        raise InputError(
            f"truncated or not a Kaldi archive: expected a key, found {bytes(key + byte)[:20]!r}"
        ) from None


def walk(source: str, name: str, found: Callable[[Record], None], skip: bool = False) -> Iterator[Entry]:
    """The entries of the file or pipe `source`, which messages call `name`. With `skip`, arrays have only shapes.

    A record in the stream goes to `found` before the entry that it first applies to.
    """
    seen: set[str] = set()
    unfinished = False

    def follow(marks: list[stamps.Mark]) -> None:
        nonlocal unfinished
        for mark in marks:
            if mark and unfinished:
                raise InputError("truncated: a stream starts before the one before it has ended")
            unfinished = mark is not None
            if mark:
                found(mark)

    with open_input(source) as file, located(name):
        seekable = file.seekable()
        while True:
            whitespace, key = _read_key(file)
            follow(stamps.whitespace_marks(whitespace))
            if key is None:
                break
            if key in seen:
                raise InputError(f"duplicate key {key!r}")
            seen.add(key)
            offset = file.tell() if seekable else 0
            with located(f"key {key!r}"):
                array, note = read_with_note(file, skip)
            if note is not None:
                follow(stamps.unpack_marks(note))
            yield Entry(key, offset, array)
    if unfinished:
        raise InputError(f"{name}: truncated after {len(seen)} entries: the stage that wrote it did not finish")
    if not seen:
        raise InputError(f"{name}: expected at least one entry, found none")


def file_record(path: str) -> Record | None:
    """The record of an archive file: in its sidecar or, for a pipe that was redirected, in its first entry."""
    records = [record] if (record := stamps.read_sidecar(path)) else []
    if not records:
        with suppress(InputError):  # reading the entries will say what is wrong with them
            next(walk(path, path, records.append, skip=True))
    note_input(path)
    return records[0] if records else None
