"""Arrays as other toolkits store them: NumPy's .npy and .npz, and HTK's features. Nothing is ever unpickled."""

import io
import json
import os
import struct
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from svtk.errors import InputError
from svtk.io.files import is_stream, note_input, open_input, open_output
from svtk.io.model_file import write_arrays
from svtk.io.provenance import Record
from svtk.io.tables.objects import BINARY, read_array, read_exactly

_HTK_COMPRESSED, _HTK_CHECKSUM, _HTK_CODES = 0o2000, 0o10000, 0o40000  # the qualifiers _C, _K and _V
_HTK_INTEGERS = 0, 5, 10  # the kinds WAVEFORM, IREFC and DISCRETE


@contextmanager
def _numpy_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile and NumPy raise a dozen kinds on damaged bytes
        cause = "it holds Python objects, which are never unpickled" if "allow_pickle" in str(error) else error
        raise InputError(f"expected NumPy arrays of numbers: {cause}") from None


def _as_entry(array: np.ndarray) -> np.ndarray:
    """A float vector or matrix. Networks leave batch axes, (1, 1, W), and a column (W, 1) is one vector too."""
    while array.ndim > 2 and len(array) == 1:
        array = array[0]
    if array.dtype.kind not in "fiub" or array.ndim not in (1, 2):
        raise InputError(f"expected a vector or matrix of numbers, found {array.dtype} of shape {array.shape}")
    if array.shape[1:] == (1,):
        array = array[:, 0]
    return np.ascontiguousarray(array, np.float64 if array.dtype.itemsize >= 8 else np.float32)


def _read_htk(file: IO[bytes], header: bytes) -> np.ndarray | None:
    """(frames, D), or None. HTK's files have no magic number, so the header must account for the file's size."""
    size = os.fstat(file.fileno()).st_size
    for order in "><":
        frames, _, width, kind = struct.unpack(f"{order}IIHH", header)
        if width and size == len(header) + frames * width + (2 if kind & _HTK_CHECKSUM else 0):
            break
    else:
        return None
    step = 2 if kind & _HTK_COMPRESSED else 4
    if kind & 0o77 in _HTK_INTEGERS or kind & _HTK_CODES or width % step:
        raise InputError(f"expected HTK features, found the parameter kind {kind:#o} with {width} bytes a frame")
    if step == 4:
        values = np.frombuffer(read_exactly(file, frames * width), f"{order}f4")
    else:  # each dimension's scale and offset take the room of four frames
        scale, offset = np.frombuffer(read_exactly(file, 4 * width), f"{order}f4").reshape(2, -1)
        codes = np.frombuffer(read_exactly(file, max(frames - 4, 0) * width), f"{order}i2")
        values = (codes.reshape(-1, len(scale)) + offset) / scale
    return values.reshape(-1, width // step).astype(np.float32)


def read_whole_file(file: IO[bytes]) -> np.ndarray:
    """The array of a file that holds just one: NumPy's, HTK's or Kaldi's."""
    file.seek(0)
    header = file.read(12)
    if len(header) == 12 and (features := _read_htk(file, header)) is not None:
        return features
    file.seek(0)
    if header.startswith(np.lib.format.MAGIC_PREFIX):
        with _numpy_errors():
            array = np.lib.format.read_array(file, allow_pickle=False)
        return _as_entry(array)
    if not header.startswith(BINARY) and b"\0" in header:
        raise InputError(f"expected a Kaldi matrix or vector, an .npy file or a whole HTK file, found {header!r}")
    return read_array(file)


class Npz:
    """An .npz with one array for each key, or with just two arrays: the ids, and a matrix with a row for each."""

    def __init__(self, name: str) -> None:
        source: str | io.BytesIO = note_input(name)
        if is_stream(name):
            with open_input(name) as file:
                source = io.BytesIO(file.read())
        with _numpy_errors():
            self._zip = zipfile.ZipFile(source)
            comment = self._zip.comment
            data = json.loads(comment) if comment.startswith(b'{"format_version"') else None
        self.record = None if data is None else Record.from_json(data)
        self._members = {member.removesuffix(".npy"): member for member in self._zip.namelist()}
        self._rows: dict[str, np.ndarray] = {}
        self.keys = [member.removesuffix(".npy") for member in self._zip.namelist()]
        if len(self._members) == 2:
            ids, matrix = sorted(map(self._read, self._members), key=lambda array: array.dtype.kind not in "US")
            if ids.dtype.kind in "US":
                if ids.ndim != 1 or matrix.ndim < 2 or len(ids) != len(matrix):
                    raise InputError(f"expected one row for each id, found the shapes {ids.shape} and {matrix.shape}")
                self.keys = [key.decode() if isinstance(key, bytes) else key for key in ids.tolist()]
                self._rows = dict(zip(self.keys, matrix, strict=True))

    def _read(self, key: str) -> np.ndarray:
        with _numpy_errors(), self._zip.open(self._members[key]) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    def __getitem__(self, key: str) -> np.ndarray:
        return _as_entry(self._rows[key] if self._rows else self._read(key))


def write_npz(name: str, record: Record, entries: Iterable[tuple[str, np.ndarray]]) -> None:
    """One array for each key, as `numpy.load` reads them. The record is the ZIP file's comment."""
    with open_output(name) as file:
        write_arrays(file, entries, json.dumps(record.to_json()).encode())
