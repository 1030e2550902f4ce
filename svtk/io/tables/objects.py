"""Kaldi's matrices and vectors, as bytes."""

import os
import struct
from collections.abc import Iterator
from typing import IO

import numpy as np

from svtk import native
from svtk.errors import InputError

MAX_VALUES = 1 << 28  # in one entry: 19 hours of 39-dimensional frames
BINARY = b"\0B"
_PLAIN = {b"FM": ("<f4", 2), b"DM": ("<f8", 2), b"FV": ("<f4", 1), b"DV": ("<f8", 1)}
_FIELD = 17  # bytes for a float32 in text, as in native/lines.c
_POWERS = 10.0 ** np.arange(-99, 100)
_COMPRESSED = {b"CM": "u1", b"CM2": "<u2", b"CM3": "u1"}


def read_exactly(file: IO[bytes], count: int, skip: bool = False) -> bytes:
    """`count` bytes, or an error. With `skip`, seek past them instead."""
    if (skip or count > 1 << 24) and file.seekable():
        start = file.tell()
        left = file.seek(0, os.SEEK_END) - start
        if left < count:
            raise InputError(f"truncated: expected {count} more bytes, found {left}")
        file.seek(start + count * skip)
        if skip:
            return b""
    data = file.read(count)
    if len(data) < count:
        raise InputError(f"truncated: expected {count} more bytes, found {len(data)}")
    return data


def read_token(file: IO[bytes]) -> bytes:
    """A word of at most 32 bytes, and the blank after it."""
    token = b""
    while len(token) < 32 and not (byte := read_exactly(file, 1)).isspace():
        token += byte
    return token


def checked_size(shape: tuple[int, ...]) -> int:
    """The number of values in an entry of this shape, which must be within the limit."""
    size = shape[0] * (shape[1] if len(shape) > 1 else 1)
    if min(shape) < 0 or max(size, *shape) > MAX_VALUES:
        raise InputError(f"expected at most {MAX_VALUES} values in an entry, found a header with shape {shape}")
    return size


def _read_compressed(file: IO[bytes], form: bytes, skip: bool) -> np.ndarray:
    low, span, rows, columns = struct.unpack("<ffii", read_exactly(file, 16))
    dtype = np.dtype(_COMPRESSED[form])
    count = checked_size((rows, columns))
    quartile_bytes = read_exactly(file, 8 * columns) if form == b"CM" else b""
    codes = np.frombuffer(read_exactly(file, count * dtype.itemsize, skip), dtype)
    if skip:
        return np.broadcast_to(np.float32(0), (rows, columns))
    if form != b"CM":
        return (low + span / np.iinfo(dtype).max * codes.astype(np.float32)).reshape(rows, columns)
    # Each column has its own minimum, quartiles and maximum, which sit at these four codes.
    quartiles = low + span / 65535 * np.frombuffer(quartile_bytes, "<u2").reshape(columns, 4)
    result = np.empty((rows, columns), np.float32)
    for column, column_codes in enumerate(codes.reshape(columns, rows)):
        result[:, column] = np.interp(np.arange(256), (0, 64, 192, 255), quartiles[column])[column_codes]
    return result


def read_binary(file: IO[bytes], skip: bool = False) -> np.ndarray:
    """A plain or compressed matrix or vector, after its binary marker."""
    form = read_token(file)
    if form in _COMPRESSED:
        return _read_compressed(file, form, skip)
    if form not in _PLAIN:
        raise InputError(f"expected a float matrix or vector, found the type {form!r}")
    dtype, axes = _PLAIN[form]
    header = struct.unpack("<" + "bi" * axes, read_exactly(file, 5 * axes))
    if set(header[::2]) != {4}:
        raise InputError("expected 4-byte sizes in the entry's header, found others")
    shape = header[1::2]
    data = read_exactly(file, checked_size(shape) * np.dtype(dtype).itemsize, skip)
    return np.broadcast_to(np.float32(0), shape) if skip else np.frombuffer(data, dtype).reshape(shape)


def _read_lines(file: IO[bytes], start: bytes) -> list[bytes]:
    """The lines of a text entry, from after its `[` up to the one with its `]`."""
    first = (start if start.endswith(b"\n") else start + file.readline()).lstrip()
    if not first.startswith(b"["):
        raise InputError(f"expected a Kaldi matrix or vector, found {first[:20]!r}")
    lines = [first[1:]]
    while b"]" not in lines[-1]:
        lines.append(file.readline())
        if not lines[-1]:
            raise InputError("truncated: expected ']', found the end")
    return lines


def _parse_lines(lines: list[bytes]) -> np.ndarray:
    last, _, rest = lines[-1].partition(b"]")
    if rest.strip():
        raise InputError(f"expected nothing after ']', found {rest[:20]!r}")
    rows = [line.decode("latin-1") for line in (*lines[:-1], last) if line.strip()]
    try:
        array = np.loadtxt(rows, comments=None, ndmin=2) if any(map(str.strip, rows)) else np.empty((1, 0))
    except ValueError as error:
        cause = str(error).partition(";")[0]
        raise InputError(f"expected rows of one length, of numbers with decimal points: {cause}") from None
    return array if len(lines) > 1 else array[0]


def read_text(file: IO[bytes], start: bytes) -> np.ndarray:
    """`[ 1 2 ]` on one line is a vector; a line break inside the brackets makes a matrix. `start` was already read."""
    return _parse_lines(_read_lines(file, start))


def _blanks(data: bytes) -> bytes:
    """A space for each bit that is 0, and a tab for each 1."""
    return np.frombuffer(b" \t", np.uint8)[np.unpackbits(np.frombuffer(data, np.uint8))].tobytes()


_NOTE = _blanks(b"\xa5svtk")


def _float32_rows(rows: np.ndarray) -> Iterator[bytes]:
    """Each row with nine digits a value, which give a float32 back exactly. Python's formatting takes far longer."""
    text = np.empty((len(rows), rows.shape[1] * _FIELD), np.uint8)
    native.write_floats(native.single(rows), rows.size, _POWERS, text)
    return (row.tobytes() for row in text)


def _parse_float32_rows(lines: list[bytes]) -> np.ndarray | None:
    """The values of `encode_with_note`'s lines for a float32 array. None if they are laid out in any other way."""
    rows = [line[:-1] for line in lines[:-1]] + [lines[-1].partition(_NOTE)[0][:-1]]
    if len(lines) > 1 and rows.pop(0):
        return None
    array, text = np.empty((len(rows), len(rows[0]) // _FIELD), np.float32), b"".join(rows)
    if not array.size or set(map(len, rows)) != {array.shape[1] * _FIELD}:
        return None
    if not native.read_floats(text, array.size, _POWERS, array):
        return None
    return array if len(lines) > 1 else array[0]


def encode_with_note(array: np.ndarray, note: bytes) -> Iterator[bytes]:
    """The text form, with every digit that the type needs, and the note spelt in blanks before the `]`.

    That is the one place in an archive where Kaldi and the readers written in Python all skip blanks.
    """
    double = array.dtype == np.float64
    rows, line_break = np.atleast_2d(array), b"\n" if array.ndim == 2 else b""
    step = 1 + 16384 // max(rows.shape[1], 1)
    yield b" ["
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        texts = ((b" %.16e" * len(row)) % tuple(row.tolist()) for row in block) if double else _float32_rows(block)
        yield line_break + line_break.join(texts)
    yield b" " + _NOTE + _blanks((b"D" if double else b"F") + note) + b" ]\n"


def read_with_note(file: IO[bytes], skip: bool = False) -> tuple[np.ndarray, bytes | None]:
    """One matrix or vector, and its note if it has one. With `skip`, only the array's shape means anything."""
    start = read_exactly(file, 1)
    if start == b"\0":
        if read_exactly(file, 1) != b"B":
            raise InputError("expected Kaldi's binary marker, found other bytes")
        return read_binary(file, skip), None
    lines = _read_lines(file, start)
    if not (spelt := lines[-1].partition(_NOTE)[2]):
        return _parse_lines(lines), None
    if not spelt.endswith(b" ]\n"):
        raise InputError("truncated inside its provenance record")
    note = np.packbits(np.frombuffer(spelt[:-3], np.uint8) == ord("\t")).tobytes()
    if note[:1] == b"D":
        return _parse_lines(lines), note[1:]
    array = _parse_float32_rows(lines)
    return _parse_lines(lines).astype(np.float32) if array is None else array, note[1:]


def read_array(file: IO[bytes], skip: bool = False) -> np.ndarray:
    """One matrix or vector. With `skip`, only the result's shape means anything."""
    return read_with_note(file, skip)[0]


def encode_binary(array: np.ndarray, before: bytes = b"") -> bytes:
    """A matrix or vector with no binary marker: float64 if it is that, else float32. It follows `before`."""
    form = (b"D" if array.dtype == np.float64 else b"F") + (b"M" if array.ndim == 2 else b"V")
    sizes = b"".join(struct.pack("<bi", 4, size) for size in array.shape)
    return b"".join([before, form, b" ", sizes, np.ascontiguousarray(array, _PLAIN[form][0]).ravel().data])


def _compressed(matrix: np.ndarray) -> bytes:
    """Kaldi's two-byte form: 65,536 even steps from the lowest value to the highest."""
    low, span = np.float32(matrix.min()), np.float32(np.ptp(matrix) or 1)
    codes = np.rint((matrix - low) / span * 65535).clip(0, 65535).astype("<u2")
    return b"CM2 " + struct.pack("<ffii", low, span, *matrix.shape) + codes.tobytes()


def encode_array(array: np.ndarray, text: bool = False, compress: bool = False, label: bytes = b"") -> bytes:
    """What follows a key in an archive, after `label`. Only a binary matrix can be compressed."""
    if checked_size(array.shape) and compress and array.ndim == 2 and not text:
        return label + BINARY + _compressed(array)
    if not text:
        return encode_binary(array, label + BINARY)
    rows = [" ".join(map(str, row)) for row in np.atleast_2d(array)]
    return label + (" [" + ("\n  " if array.ndim == 2 else " ") + "\n  ".join(rows) + " ]\n").encode()
