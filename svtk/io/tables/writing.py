"""Writing tables."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, pairwise
from typing import IO

import numpy as np

from svtk.errors import InputError, located
from svtk.io.files import all_or_nothing, is_stream, open_output
from svtk.io.provenance import Record
from svtk.io.tables import stamps
from svtk.io.tables.foreign import write_npz
from svtk.io.tables.objects import checked_size, encode_array, encode_with_note, read_array
from svtk.io.tables.specifiers import Specifier, parse_specifier
from svtk.io.text import write_lines

Entries = Iterable[tuple[str, np.ndarray]]


@contextmanager
def _spoilt_on_failure(file: IO[bytes], needed: bool) -> Iterator[None]:
    """A text pipe has no end mark, so a stage that fails ends it inside an entry, and its reader fails too."""
    try:
        yield
    except BaseException:
        if needed and not file.isatty():
            with suppress(OSError):
                file.write(b"svtk-failed [")
                file.flush()
        raise


def _checked(specifier: str, entries: Entries, keys: set[str]) -> Entries:
    for key, array in entries:
        with located(f"{specifier}: key {key!r}"):
            if key.split() != [key] or min(key) < " " or key in keys:
                raise InputError("expected a new key with no blank or control character in it")
            if not np.isfinite(array).all():
                raise InputError("the result is not finite; the input's values are too large")
            checked_size(array.shape)
        keys.add(key)
        yield key, array
    if not keys:
        raise InputError(f"{specifier}: there is nothing to write")


def _write_pipe(file: IO[bytes], record: Record, encoded: Iterator[tuple[str, bytes]]) -> None:
    """Binary entries, but for the first and last: those are in the text form, which has room for their marks."""
    marks: list[stamps.Mark] = [record]
    for (key, entry), following in pairwise(chain(encoded, [("", b"")])):
        if not following[0]:
            marks.append(None)
        if marks:
            source = io.BytesIO(entry)
            file.write(source.read(len(key.encode()) + 1))
            file.writelines(encode_with_note(read_array(source), stamps.pack_marks(marks)))
            file.flush()  # the reader waits for the record before it prepares anything
        else:
            file.write(entry)
        marks = []


def _write_archive(ark: str, parsed: Specifier, record: Record, encoded: Iterator[tuple[str, bytes]]) -> None:
    stream = is_stream(ark)
    offsets: dict[str, int] = {}
    head, size = b"", 0
    with open_output(ark, bulk=not parsed.text) as file, _spoilt_on_failure(file, stream and parsed.text):
        if stream and not parsed.text:
            return _write_pipe(file, record, encoded)
        for key, entry in encoded:
            file.write(entry)
            head = head or entry[: stamps.HEAD_BYTES]
            offsets[key] = size + len(key.encode()) + 1
            size += len(entry)
    if not stream:
        stamps.write_sidecar(ark, record, head, size)
    if parsed.scp:
        # An absolute path, so that the index works from any folder and on any node.
        path = os.path.abspath(ark)
        write_lines(parsed.scp, (f"{key} {path}:{offset}" for key, offset in offsets.items()))


@all_or_nothing()
def write_table(specifier: str, record: Record, entries: Entries, compress: bool = False) -> int:
    """Write (key, array) entries and their record, and return how many there were."""
    parsed = parse_specifier(specifier, writing=True)
    path = parsed.ark or parsed.npz
    assert path
    if is_stream(path) and parsed.scp:
        raise InputError(f"{specifier}: an index needs its archive to be a file")
    if path == "-" and not parsed.text and sys.stdout.isatty():
        raise InputError("expected a pipe or a file for a binary archive, found a terminal; try ark,t:-")
    keys: set[str] = set()
    entries = _checked(specifier, entries, keys)
    if parsed.ark:
        encoded = ((key, encode_array(array, parsed.text, compress, key.encode() + b" ")) for key, array in entries)
        _write_archive(path, parsed, record, encoded)
    elif compress or parsed.text:
        raise InputError(f"{specifier}: only a Kaldi archive has a text or compressed form")
    else:
        write_npz(path, record, entries)
    return len(keys)
