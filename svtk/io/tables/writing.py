"""Writing Kaldi tables."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import numpy as np

from svtk.errors import InputError, located
from svtk.io.files import is_stream, open_output
from svtk.io.provenance import Record
from svtk.io.tables import stamps
from svtk.io.tables.objects import encode_array
from svtk.io.tables.specifiers import parse_specifier
from svtk.io.text import write_lines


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


def write_table(
    specifier: str, record: Record, entries: Iterable[tuple[str, np.ndarray]], compress: bool = False
) -> int:
    """Write (key, array) entries and their record, and return how many there were."""
    parsed = parse_specifier(specifier, writing=True)
    assert parsed.ark
    stream = is_stream(parsed.ark)
    if stream and parsed.scp:
        raise InputError(f"{specifier}: an index needs its archive to be a file")
    if parsed.ark == "-" and not parsed.text and sys.stdout.isatty():
        raise InputError("expected a pipe or a file for a binary archive, found a terminal; try ark,t:-")
    in_band = stream and not parsed.text
    offsets: dict[str, int] = {}
    head, size = b"", 0
    with open_output(parsed.ark) as file, _spoilt_on_failure(file, stream and parsed.text):
        if in_band:
            file.write(stamps.spell(record))
        for key, array in entries:
            with located(f"{specifier}: key {key!r}"):
                if key.split() != [key] or min(key) < " " or key in offsets:
                    raise InputError("expected a new key with no blank or control character in it")
                if not np.isfinite(array).all():
                    raise InputError("the result is not finite; the input's values are too large")
                label, body = key.encode() + b" ", encode_array(array, parsed.text, compress)
            file.write(label)
            file.write(body)
            head = head or (label + body[: stamps.HEAD_BYTES])[: stamps.HEAD_BYTES]
            offsets[key] = size + len(label)
            size += len(label) + len(body)
        if not offsets:
            raise InputError(f"{specifier}: there is nothing to write")
        if in_band:
            file.write(stamps.END)
    if not stream:
        stamps.write_sidecar(parsed.ark, record, head, size)
    if parsed.scp:
        # An absolute path, so that the index works from any folder and on any node.
        path = os.path.abspath(parsed.ark)
        write_lines(parsed.scp, (f"{key} {path}:{offset}" for key, offset in offsets.items()))
    return len(offsets)
