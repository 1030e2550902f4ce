"""Models on disk: `.npz` files with a format version, a kind and a provenance record. Nothing is ever unpickled."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from svtk.errors import InputError, located
from svtk.gmm.model import Gmm
from svtk.gmm.statistics import Statistics
from svtk.io.files import open_input, open_output
from svtk.io.kaldi_objects import read_diag_gmm
from svtk.io.provenance import FORMAT_VERSION, Record, check_version, digest
from svtk.scores.calibration import Calibration
from svtk.svm.kernels import NAMES, Kernel
from svtk.svm.models import KernelSvms, LinearSvms, Svms
from svtk.vectors.projections import Projection

MAX_BYTES = 1 << 35
ZIP_MAGIC = b"PK\x03\x04"
Arrays = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Loaded(Generic[T]):
    name: str
    record: Record
    model: T


def _save(name: str, kind: str, record: Record, **arrays: Any) -> None:
    if not all(np.isfinite(a).all() for a in map(np.asarray, arrays.values()) if a.dtype.kind == "f"):
        raise InputError(f"{name}: the result is not finite; the input's values are too large")
    with open_output(name) as file:
        np.savez(file, format_version=FORMAT_VERSION, kind=kind, record=json.dumps(record.to_json()), **arrays)


def load_arrays(name: str) -> tuple[str, Record, Arrays]:
    """The kind, record and arrays of any model. A Kaldi `final.dubm`, or a bare .npz of its three arrays, is a UBM."""
    with open_input(name) as source, located(name):
        file = source if source.seekable() else io.BytesIO(source.read())
        start = file.read(16)
        file.seek(0)
        if b"<DiagGMM" in start:
            gmm = read_diag_gmm(file)
            return "ubm", Record(), {"weights": gmm.weights, "means": gmm.means, "variances": gmm.variances}
        if not start.startswith(ZIP_MAGIC):
            raise InputError(f"expected a model (.npz or Kaldi's .dubm), found {start!r}")
        try:
            with np.load(file, allow_pickle=False) as archive:
                if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_BYTES} bytes")
                arrays = {key: np.asarray(archive[key]) for key in archive.files}
            if arrays.keys() == {"weights", "means", "variances"}:
                return "ubm", Record(), arrays
            version, kind, record = (arrays.pop(key).item() for key in ("format_version", "kind", "record"))
            record = json.loads(record)
        except Exception as error:  # zipfile and NumPy raise a dozen kinds on damaged bytes
            raise InputError(f"truncated or damaged model: {error}") from None
        check_version(version)
        return str(kind), Record.from_json(record), arrays


def _load(name: str, kind: str, build: Callable[[Arrays], T]) -> Loaded[T]:
    found, record, arrays = load_arrays(name)
    with located(name):
        if found != kind:
            raise InputError(f"expected a model of the kind {kind}, found {found}")
        if not all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f"):
            raise InputError("expected finite values, found NaN or infinity")
        try:
            return Loaded(name, record, build(arrays))
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise InputError(f"damaged {kind}: {error}") from None


def ubm_digest(gmm: Gmm) -> str:
    return digest(gmm.weights, gmm.means, gmm.variances)


def save_ubm(name: str, gmm: Gmm, front_end: dict | None) -> None:
    _save(name, "ubm", Record(front_end=front_end), weights=gmm.weights, means=gmm.means, variances=gmm.variances)


def load_ubm(name: str) -> Loaded[Gmm]:
    ubm = _load(name, "ubm", lambda a: Gmm(*(a[key].astype(np.float64) for key in ("weights", "means", "variances"))))
    return replace(ubm, record=replace(ubm.record, ubm=ubm_digest(ubm.model)))


def save_statistics(name: str, stats: Statistics, keys: list[str], record: Record) -> None:
    _save(name, "statistics", record, keys=keys, **vars(stats))


def load_statistics(name: str) -> Loaded[tuple[Statistics, list[str]]]:
    """The sums, and the keys of the utterances that they cover."""

    def build(a: Arrays) -> tuple[Statistics, list[str]]:
        stats = Statistics(a["counts"], a["first"], a["second"], float(a["log_likelihood"]), int(a["frames"]))
        return stats, a["keys"].tolist()

    return _load(name, "statistics", build)


def save_svms(name: str, svms: Svms, record: Record) -> None:
    kernel = Kernel("linear", 1.0) if isinstance(svms, LinearSvms) else svms.kernel
    arrays = {key: getattr(svms, key) for key in svms.__dataclass_fields__}
    _save(name, "svms", record, **arrays | {"kernel": kernel.name, "gamma": kernel.gamma, "degree": kernel.degree})


def load_svms(name: str) -> Loaded[Svms]:
    def build(a: Arrays) -> Svms:
        keys, kernel = a["keys"].tolist(), Kernel(NAMES[NAMES.index(a["kernel"])], float(a["gamma"]), int(a["degree"]))
        if kernel.name == "linear":
            return LinearSvms(keys, a["weights"], a["biases"], a["edges"], a["support_counts"])
        return KernelSvms(keys, kernel, a["pool"], a["starts"], a["indices"], a["coefficients"], a["biases"])

    return _load(name, "svms", build)


def save_projection(name: str, projection: Projection, record: Record) -> None:
    _save(name, "projection", record, **{key: value for key, value in vars(projection).items() if value is not None})


def load_projection(name: str) -> Loaded[Projection]:
    return _load(name, "projection", lambda a: Projection(a["mean"], a["basis"], a.get("shrink")))


def save_calibration(name: str, calibration: Calibration, systems: list[str]) -> None:
    _save(name, "calibration", Record(), weights=calibration.weights, offset=calibration.offset, systems=systems)


def load_calibration(name: str) -> Loaded[tuple[Calibration, list[str]]]:
    """The calibration, and the base names of the score files that it was trained on."""
    return _load(name, "calibration", lambda a: (Calibration(a["weights"], float(a["offset"])), a["systems"].tolist()))
