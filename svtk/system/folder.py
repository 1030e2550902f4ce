"""A portable system: a folder whose manifest names its models by relative path and content."""

import hashlib
import json
import os

from svtk.errors import InputError, located
from svtk.frontend.settings import FrontEnd
from svtk.io.files import open_input, open_output, remove_output
from svtk.io.provenance import FORMAT_VERSION, check_version, require_same
from svtk.models.calibration import load_calibration
from svtk.models.projection import load_projection
from svtk.models.ubm import load_ubm
from svtk.system.system import Branch, System

MANIFEST = "system.json"


def _content(path: str) -> bytes:
    with open_input(path) as file:
        return file.read()


def _assemble(branches: list[tuple[str, str]], calibration: str | None) -> System:
    built = []
    for ubm_path, projection_path in branches:
        ubm, projection = load_ubm(ubm_path), load_projection(projection_path)
        require_same(ubm, projection, "front_end", "ubm")
        record = projection.record
        root_lengths = record.transforms == ["root-lengths", "unit-length"]
        if not (record.front_end and record.relevance and (root_lengths or record.transforms == ["unit-length"])):
            raise InputError(f"{projection_path}: expected a projection of svtk's unit-length supervectors")
        built.append(Branch(FrontEnd(**record.front_end), ubm.model, projection.model, record.relevance, root_lengths))
    fusion = load_calibration(calibration).model[0] if calibration else None
    if fusion and len(fusion.weights) != len(built):
        raise InputError(f"{calibration}: expected weights for {len(built)} branches, found {len(fusion.weights)}")
    return System(built, fusion)


def _names(count: int) -> list[tuple[str, str]]:
    return [(f"ubm{number}.npz", f"projection{number}.npz") for number in range(1, count + 1)]


def pack_system(folder: str, branches: list[tuple[str, str]], calibration: str | None) -> None:
    """Copy each branch's (UBM, projection), and the calibration of their cosines, into `folder`."""
    _assemble(branches, calibration)
    sources = dict(zip(sum(_names(len(branches)), ()), sum(branches, ()), strict=True))
    if calibration:
        sources["calibration.npz"] = calibration
    digests = {}
    for name, source in sources.items():
        with open_output(os.path.join(folder, name)) as file:
            file.write(content := _content(source))
        digests[name] = hashlib.sha256(content).hexdigest()
    remove_output(os.path.join(folder, "calibration.npz"))
    with open_output(os.path.join(folder, MANIFEST)) as file:
        manifest = {"format_version": FORMAT_VERSION, "branches": len(branches), "sha256": digests}
        file.write(json.dumps(manifest, indent=1).encode() + b"\n")


def load_system(folder: str) -> System:
    path = os.path.join(folder, MANIFEST)
    try:
        manifest = json.loads(_content(path))
        version, digests, count = manifest["format_version"], dict(manifest["sha256"]), int(manifest["branches"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged manifest: {error}") from None
    with located(path):
        check_version(version)
        if not 1 <= count <= len(digests):
            raise InputError("damaged manifest")

    def checked(name: str) -> str:
        if hashlib.sha256(_content(model := os.path.join(folder, name))).hexdigest() != digests.get(name):
            raise InputError(f"{model}: is not the file that {path} lists")
        return model

    branches = [(checked(ubm), checked(projection)) for ubm, projection in _names(count)]
    return _assemble(branches, checked("calibration.npz") if "calibration.npz" in digests else None)
