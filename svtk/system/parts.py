"""A system as a tree for JSON and a set of arrays. Each part is stored as its kind and its fields."""

import importlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from svtk.errors import InputError

# Only these classes are ever built from a file. A stored kind keeps its name, and a new field needs a default.
KINDS = {
    "system": "svtk.system.system.System",
    "gmm-analyser": "svtk.system.analysers.GmmAnalyser",
    "covariance-analyser": "svtk.system.analysers.CovarianceAnalyser",
    "covariance-extractor": "svtk.vectors.covariances.CovarianceExtractor",
    "cosine-branch": "svtk.system.branches.cosine.CosineBranch",
    "plda-branch": "svtk.system.branches.plda.PldaBranch",
    "network-analyser": "svtk.system.branches.network.NetworkAnalyser",
    "embedding-branch": "svtk.system.branches.network.EmbeddingBranch",
    "frame-analyser": "svtk.system.branches.frames.FrameAnalyser",
    "taylor-branch": "svtk.system.branches.taylor.TaylorBranch",
    "impostors": "svtk.system.branches.taylor.Impostors",
    "partition-branch": "svtk.system.branches.partitions.PartitionBranch",
    "flda-space": "svtk.system.branches.partitions.Space",
    "partition": "svtk.gmm.adaptation.Partition",
    "svm-settings": "svtk.svm.training.Settings",
    "fuzziness": "svtk.svm.membership.Fuzziness",
    "cohort": "svtk.system.branches.cohort.Cohort",
    "front-end": "svtk.frontend.settings.FrontEnd",
    "ubm": "svtk.gmm.model.Gmm",
    "projection": "svtk.vectors.projections.Projection",
    "extractor": "svtk.ivector.extractor.Extractor",
    "plda": "svtk.backend.plda.Plda",
    "linear-calibration": "svtk.backend.calibration.Calibration",
    "fusion": "svtk.system.calibration.fusion.Fusion",
    "domain": "svtk.system.calibration.domain.Domain",
    "forest": "svtk.system.calibration.version2.Forest",
    "oddity": "svtk.system.calibration.version2.Oddity",
    "quality-calibration": "svtk.system.calibration.version2.StackedCalibration",
}


def _eight_bits(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes from -127 to 127, and a scale for each row that has so few digits that their product is exact."""
    fraction, exponent = np.frexp(np.abs(array).max(-1, keepdims=True) / 127)
    scales = np.ldexp(np.round(fraction * 1024) / 1024, exponent).astype(np.float32)
    return np.rint(array / np.where(scales > 0, scales, 1)).clip(-127, 127).astype(np.int8), scales


def round_to_eight_bits(array: np.ndarray) -> np.ndarray:
    """The float32 array, with each row rounded to 255 levels. It is then stored in a quarter of the space."""
    return np.multiply(*_eight_bits(array))


def take_apart(system: object) -> tuple[Any, dict[str, np.ndarray]]:
    """The tree and the arrays that it names. Whatever the system holds twice is stored once."""
    kinds = {path: kind for kind, path in KINDS.items()}
    places: dict[int, str] = {}
    arrays = {}

    def visit(value: Any, place: str) -> Any:
        if isinstance(value, tuple):
            return [visit(each, f"{place}.{number}") for number, each in enumerate(value)]
        if not (isinstance(value, np.ndarray) or is_dataclass(value)):
            return value
        if id(value) in places:
            return {"same_as": places[id(value)]}
        places[id(value)] = place
        if not isinstance(value, np.ndarray):
            kind = kinds[f"{type(value).__module__}.{type(value).__name__}"]
            return {"kind": kind} | {f.name: visit(getattr(value, f.name), f"{place}.{f.name}") for f in fields(value)}
        arrays[place] = value
        if value.dtype == np.float32 and value.ndim > 1 and value.size:
            codes, scales = _eight_bits(value)
            if np.array_equal(codes * scales, value):
                arrays[place], arrays[f"{place}.scales"] = codes, scales
        return {"shape": list(value.shape)}

    return visit(system, "system"), arrays


def put_together(tree: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `take_apart`."""
    built: dict[str, Any] = {}

    def visit(node: Any, place: str) -> Any:
        if isinstance(node, list):
            return tuple(visit(each, f"{place}.{number}") for number, each in enumerate(node))
        if not isinstance(node, dict):
            return node
        if "same_as" in node:
            return built[node["same_as"]]
        if "kind" not in node:
            built[place] = arrays[place] * arrays[f"{place}.scales"] if f"{place}.scales" in arrays else arrays[place]
        elif node["kind"] not in KINDS:
            raise InputError(f"has a part of the kind {node['kind']!r}, which a newer svtk may know")
        else:
            module, _, name = KINDS[node["kind"]].rpartition(".")
            values = {key: visit(value, f"{place}.{key}") for key, value in node.items() if key != "kind"}
            built[place] = getattr(importlib.import_module(module), name)(**values)
        return built[place]

    return visit(tree, "system")
