"""Models on disk: `.npz` files with a format version, a kind and a provenance record. Nothing is ever unpickled."""

import io
import json
import zipfile
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import IO, Any, Generic, TypeVar

import numpy as np

from svtk.errors import InputError, located
from svtk.io.files import open_input, open_output
from svtk.io.provenance import FORMAT_VERSION, Record, check_version

MAX_BYTES = 1 << 35
ZIP_MAGIC = b"PK\x03\x04"
Arrays = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Loaded(Generic[T]):
    """A model, with the name of its file for messages and the record of where it came from."""

    name: str
    record: Record
    model: T


@dataclass(frozen=True)
class Foreign:
    """The forms in which other tools store a kind of model."""

    kind: str
    token: bytes  # near the start of Kaldi's file
    read: Callable[[IO[bytes]], Arrays]  # of that file
    bare: frozenset[str] | None = None  # the names in an .npz that holds the arrays alone


def write_arrays(file: IO[bytes], arrays: Iterable[tuple[str, Any]], comment: bytes = b"") -> None:
    """Write an .npz, an array at a time. Unlike the `savez` of NumPy 2.0, this closes the archive if a write fails."""
    with zipfile.ZipFile(file, "w") as archive:
        for key, array in arrays:
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
        archive.comment = comment


def save_model(name: str, kind: str, record: Record, **arrays: Any) -> None:
    """Write the arrays, which must be finite."""
    if not all(np.isfinite(a).all() for a in map(np.asarray, arrays.values()) if a.dtype.kind == "f"):
        raise InputError(f"{name}: the result is not finite; the input's values are too large")
    header = {"format_version": FORMAT_VERSION, "kind": kind, "record": json.dumps(record.to_json())}
    with open_output(name) as file:
        write_arrays(file, (header | arrays).items())


def load_arrays(name: str, *foreign: Foreign, without: Collection[str] = ()) -> tuple[str, Record, Arrays]:
    """The kind, record and arrays of any model. It may also be in one of the `foreign` forms.

    The arrays that `without` names are not read.
    """
    with open_input(name) as source, located(name):
        file = source if source.seekable() else io.BytesIO(source.read())
        start = file.read(16)
        file.seek(0)
        for form in foreign:
            if form.token in start:
                return form.kind, Record(), form.read(file)
        if not start.startswith(ZIP_MAGIC):
            raise InputError(f"expected a model (.npz, or one of Kaldi's), found {start!r}")
        try:
            with np.load(file, allow_pickle=False) as archive:
                if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_BYTES} bytes")
                arrays = {key: np.asarray(archive[key]) for key in archive.files if key not in without}
            for form in foreign:
                if arrays.keys() == form.bare:
                    return form.kind, Record(), arrays
            version, kind, record = (arrays.pop(key).item() for key in ("format_version", "kind", "record"))
            record = json.loads(record)
        except Exception as error:  # zipfile and NumPy raise a dozen kinds on damaged bytes
            raise InputError(f"truncated or damaged model: {error}") from None
        check_version(version)
        return str(kind), Record.from_json(record), arrays


def load_model(
    name: str, kind: str, build: Callable[[Arrays], T], *foreign: Foreign, without: Collection[str] = ()
) -> Loaded[T]:
    """A model of this kind, made by `build` from its arrays, less those that `without` names."""
    found, record, arrays = load_arrays(name, *foreign, without=without)
    with located(name):
        if found != kind:
            raise InputError(f"expected a model of the kind {kind}, found {found}")
        if not all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f"):
            raise InputError("expected finite values, found NaN or infinity")
        try:
            return Loaded(name, record, build(arrays))
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise InputError(f"damaged {kind}: {error}") from None
