"""Kaldi's matrices and vectors, as bytes."""

import os
import struct
from typing import IO

import numpy as np

from svtk.errors import InputError

MAX_VALUES = 1 << 28  # in one entry: 19 hours of 39-dimensional frames
BINARY = b"\0B"
_PLAIN = {b"FM": ("<f4", 2), b"DM": ("<f8", 2), b"FV": ("<f4", 1), b"DV": ("<f8", 1)}
_COMPRESSED = {b"CM": "u1", b"CM2": "<u2", b"CM3": "u1"}


def read_exactly(file: IO[bytes], count: int, skip: bool = False) -> bytes:
    """With `skip`, seek past the bytes instead."""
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
    token = b""
    while len(token) < 32 and not (byte := read_exactly(file, 1)).isspace():
        token += byte
    return token


def _checked_size(shape: tuple[int, ...]) -> int:
    size = shape[0] * (shape[1] if len(shape) > 1 else 1)
    if min(shape) < 0 or max(size, *shape) > MAX_VALUES:
        raise InputError(f"expected at most {MAX_VALUES} values in an entry, found a header with shape {shape}")
    return size


def _read_compressed(file: IO[bytes], form: bytes, skip: bool) -> np.ndarray:
    low, span, rows, columns = struct.unpack("<ffii", read_exactly(file, 16))
    dtype = np.dtype(_COMPRESSED[form])
    count = _checked_size((rows, columns))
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
    data = read_exactly(file, _checked_size(shape) * np.dtype(dtype).itemsize, skip)
    return np.broadcast_to(np.float32(0), shape) if skip else np.frombuffer(data, dtype).reshape(shape)


def read_text(file: IO[bytes], start: bytes) -> np.ndarray:
    """`[ 1 2 ]` on one line is a vector; a line break inside the brackets makes a matrix."""
    lines = [start if start.endswith(b"\n") else start + file.readline()]
    if not lines[0].lstrip().startswith(b"["):
        raise InputError(f"expected a Kaldi matrix or vector, found {lines[0][:20]!r}")
    while b"]" not in lines[-1]:
        lines.append(file.readline())
        if not lines[-1]:
            raise InputError("truncated: expected ']', found the end")
    body, _, rest = b"".join(lines).lstrip()[1:].partition(b"]")
    rows = [line.split() for line in body.splitlines() if line.strip()] or [[]]
    if rest.strip() or len(set(map(len, rows))) > 1:
        raise InputError("expected rows of one length and nothing after ']'")
    try:
        array = np.array(rows, dtype=np.float64)
    except ValueError as error:
        raise InputError(f"expected numbers with decimal points: {error}") from None
    return array if len(lines) > 1 else array[0]


def read_array(file: IO[bytes], skip: bool = False) -> np.ndarray:
    """One matrix or vector. With `skip`, only the result's shape means anything."""
    start = read_exactly(file, 1)
    if start != b"\0":
        return read_text(file, start)
    if read_exactly(file, 1) != b"B":
        raise InputError("expected Kaldi's binary marker, found other bytes")
    return read_binary(file, skip)


def encode_binary(array: np.ndarray) -> bytes:
    form = (b"D" if array.dtype == np.float64 else b"F") + (b"M" if array.ndim == 2 else b"V")
    sizes = b"".join(struct.pack("<bi", 4, size) for size in array.shape)
    return b"".join([form, b" ", sizes, np.ascontiguousarray(array, _PLAIN[form][0]).ravel().data])


def _compressed(matrix: np.ndarray) -> bytes:
    """Kaldi's two-byte form: 65,536 even steps from the lowest value to the highest."""
    low, span = np.float32(matrix.min()), np.float32(np.ptp(matrix) or 1)
    codes = np.rint((matrix - low) / span * 65535).clip(0, 65535).astype("<u2")
    return b"CM2 " + struct.pack("<ffii", low, span, *matrix.shape) + codes.tobytes()


def encode_array(array: np.ndarray, text: bool = False, compress: bool = False) -> bytes:
    if _checked_size(array.shape) and compress and array.ndim == 2 and not text:
        return BINARY + _compressed(array)
    if not text:
        return BINARY + encode_binary(array)
    rows = [" ".join(map(str, row)) for row in np.atleast_2d(array)]
    return (" [" + ("\n  " if array.ndim == 2 else " ") + "\n  ".join(rows) + " ]\n").encode()
