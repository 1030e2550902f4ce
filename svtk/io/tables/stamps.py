"""Where a table's provenance record is kept, without changing what other toolkits read.

A file has a sidecar, FILE.meta, so that its own bytes are exactly Kaldi's. A binary pipe has no room for a second
file: there the first entry carries the record as a note, and the last entry a note that ends the stream. Both tell a
table that was cut between two entries from a whole one.
"""

import json
import os
import zlib

from svtk.errors import InputError, located
from svtk.io.files import note_input, open_output
from svtk.io.provenance import Record

HEAD_BYTES = 4096
Mark = Record | None  # a record starts a stream, and None ends it
WHITESPACE_MARK = b"\v"


def pack_marks(marks: list[Mark]) -> bytes:
    """The note of an entry that starts a stream, ends it, or does both."""
    return zlib.compress(json.dumps([mark and mark.to_json() for mark in marks]).encode())


def unpack_marks(note: bytes) -> list[Mark]:
    """The reverse of `pack_marks`."""
    try:
        marks = list(json.loads(zlib.decompress(note)))
    except (ValueError, TypeError, zlib.error):
        raise InputError("the provenance record is damaged") from None
    return [None if data is None else Record.from_json(data) for data in marks]


def whitespace_marks(whitespace: bytes) -> list[Mark]:
    """The marks in the whitespace before a key, where the stored pipes of svtk 0.1 have them."""
    pieces = whitespace.split(WHITESPACE_MARK)
    if len(pieces) % 2 == 0:
        raise InputError("truncated inside its provenance record")
    marks: list[Mark] = []
    for piece in pieces[1::2]:
        try:
            digits = piece.translate(bytes.maketrans(b"\t\n\f\r", b"0123"))
            data = json.loads(zlib.decompress(int(digits, 4).to_bytes(len(digits) // 4))) if piece else None
        except (ValueError, OverflowError, zlib.error):
            raise InputError("the provenance record is damaged") from None
        marks.append(Record.from_json(data) if piece else None)
    return marks


def sidecar_path(archive: str) -> str:
    """FILE.meta, beside the file itself and not a link to it."""
    return os.path.realpath(archive) + ".meta"


def write_sidecar(archive: str, record: Record, head: bytes, size: int) -> None:
    """`head` is the start of the first entry: it ties the sidecar to this content."""
    data = record.to_json() | {"bytes": size, "head_bytes": len(head), "head_crc32": zlib.crc32(head)}
    with open_output(sidecar_path(archive)) as file:
        file.write(json.dumps(data, indent=1).encode() + b"\n")


def read_sidecar(archive: str) -> Record | None:
    """None if there is no sidecar, or another tool has since overwritten the archive."""
    path = note_input(sidecar_path(archive))
    if not os.path.exists(path):
        return None
    with open(path, "rb") as file, located(path):
        try:
            data = json.load(file)
            size, head_bytes, checksum = (int(data[key]) for key in ("bytes", "head_bytes", "head_crc32"))
        except (ValueError, KeyError, TypeError, OverflowError):
            raise InputError("the provenance record is damaged") from None
        record = Record.from_json(data)
    with open(archive, "rb") as file:
        if zlib.crc32(file.read(HEAD_BYTES)[:head_bytes]) != checksum:
            return None
    if (found := os.path.getsize(archive)) != size:
        raise InputError(
            f"{archive}: {'truncated' if found < size else 'extended'}: expected {size} bytes, found {found}; "
            f"if another tool was meant to change it, delete {path}"
        )
    return record
