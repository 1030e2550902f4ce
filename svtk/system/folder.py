"""A system folder: `system.json` describes the parts, and names the file of their arrays by its content."""

import hashlib
import io
import json
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from svtk.errors import InputError, located
from svtk.io.files import open_input, open_output
from svtk.io.folders import output_folder
from svtk.system.parts import put_together, take_apart
from svtk.system.system import System

MANIFEST, ARRAYS = "system.json", "arrays.npz"
VERSION = 3
BUNDLED = Path(__file__).with_name("bundled")


def _content(path: str) -> bytes:
    with open_input(os.path.abspath(path)) as file:
        return file.read()


def encode_system(system: System) -> tuple[bytes, bytes]:
    """The contents of the manifest and of the arrays' file. The same system always gives the same bytes."""
    tree, arrays = take_apart(system)
    np.savez(file := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    manifest = {"format_version": VERSION, "sha256": {ARRAYS: hashlib.sha256(file.getbuffer()).hexdigest()}}
    return json.dumps(manifest | {"system": tree}, indent=1).encode() + b"\n", file.getvalue()


def _parse(manifest: bytes) -> dict:
    try:
        parsed = json.loads(manifest)
        version, parsed["sha256"] = parsed["format_version"], dict(parsed["sha256"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"damaged manifest: {error}") from None
    if version not in range(1, VERSION + 1):
        raise InputError(f"expected format version 1 to {VERSION}, found {version!r}; a newer svtk may read it")
    return parsed


def decode_system(manifest: bytes, arrays: bytes) -> System:
    """The inverse of `encode_system`. Nothing is unpickled."""
    parsed = _parse(manifest)
    if hashlib.sha256(arrays).hexdigest() != parsed["sha256"].get(ARRAYS):
        raise InputError(f"{ARRAYS} is not the file that the manifest lists")
    try:
        with np.load(io.BytesIO(arrays), allow_pickle=False) as archive:
            return put_together(parsed["system"], dict(archive))
    except (KeyError, TypeError) as error:
        raise InputError(f"damaged manifest, or one from a newer svtk: {error}") from None


def _load_version_1(folder: str, manifest: dict) -> System:
    from svtk.system.packing import assemble

    def checked(name: str) -> str:
        if hashlib.sha256(_content(path := os.path.join(folder, name))).hexdigest() != manifest["sha256"].get(name):
            raise InputError(f"{name} is not the file that the manifest lists")
        return path

    if type(count := manifest.get("branches")) is not int or count < 1:
        raise InputError("damaged manifest")
    branches = [(checked(f"ubm{number}.npz"), checked(f"projection{number}.npz")) for number in range(1, count + 1)]
    return assemble(branches, [], checked("calibration.npz") if "calibration.npz" in manifest["sha256"] else None)


def refuse_network(path: str) -> None:
    """Say what to do with a network that was given in place of a system."""
    if path.lower().endswith(".onnx"):
        raise InputError(
            f"{path}: expected a system, found a network, which gives no decision until it is calibrated. "
            f"Make a system of it with: svtk make-system --model {shlex.quote(path)} my-system"
        )


def load_system(path: str | os.PathLike | None = None) -> System:
    """Read the system in the folder `path`, as a recipe or `svtk train-system` leaves it.

    With no path, it returns the bundled system. A folder that is not a system raises `InputError`.
    """
    folder = os.fspath(BUNDLED if path is None else path)
    if not os.path.isfile(name := os.path.join(folder, MANIFEST)):
        refuse_network(folder)
        raise InputError(f"{folder}: expected the folder of a system, with {MANIFEST} in it")
    with located(name):
        if (parsed := _parse(manifest := _content(name)))["format_version"] == 1:
            return _load_version_1(folder, parsed)
        return decode_system(manifest, _content(os.path.join(folder, ARRAYS)))


def manifest_digest(manifest: bytes) -> str:
    """What names a system in records: the start of the SHA-256 of its manifest, which holds its arrays' checksum."""
    return hashlib.sha256(manifest).hexdigest()[:16]


def system_digest(path: str | None) -> str:
    """The `manifest_digest` of the system in a folder, or with no path of the bundled one."""
    return manifest_digest(Path(path or BUNDLED, MANIFEST).read_bytes())


@contextmanager
def system_folder(folder: str) -> Iterator[Callable[[System], None]]:
    """Gives the function that writes a system into the folder. A user's files there are refused before the work."""

    def save(system: System) -> None:
        for name, content in zip((MANIFEST, ARRAYS), encode_system(system), strict=True):
            with open_output(os.path.join(folder, name)) as file:
                file.write(content)

    known = {}
    with suppress(OSError, InputError):  # not through open_input: the old manifest is no input
        manifest = Path(folder, MANIFEST).read_bytes()
        known = _parse(manifest)["sha256"] | {MANIFEST: hashlib.sha256(manifest).hexdigest()}
    with output_folder(folder, claims=(MANIFEST, ARRAYS), known=known):
        yield save


def save_system(folder: str, system: System) -> None:
    """Write a portable folder, in place of any system that is there."""
    with system_folder(folder) as save:
        save(system)
