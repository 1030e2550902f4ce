"""SVMs as .npz files.

Every file has `keys`, `biases`, and the `settings` of training as JSON. Linear SVMs add `weights`, `support_counts`,
and the `edges` between Taylor orders. Others add `kernel`, `gamma`, `degree`, one `pool` of support vectors, and the
`starts`, `indices` and `coefficients` that pick each model's from it.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from svtk.io.model_file import Arrays, Loaded, load_model, save_model
from svtk.io.provenance import Record
from svtk.svm.kernels import NAMES, Kernel
from svtk.svm.models import KernelSvms, LinearSvms, Svms


def save_svms(name: str, svms: Svms, record: Record, settings: Mapping[str, Any] | None = None) -> None:
    """Write the SVMs, with the record of the vectors that they were trained on, and the `settings` of that training."""
    kernel = Kernel("linear", 1.0) if isinstance(svms, LinearSvms) else svms.kernel
    arrays = {key: getattr(svms, key) for key in svms.__dataclass_fields__}
    arrays |= {"kernel": kernel.name, "gamma": kernel.gamma, "degree": kernel.degree}
    save_model(name, "svms", record, **arrays, settings=json.dumps(settings or {}))


def load_svms_and_settings(name: str) -> tuple[Loaded[Svms], dict[str, Any]]:
    """Like `load_svms`, with the settings of their training. Those are empty in a file from svtk 0.2 or before."""
    settings: dict[str, Any] = {}

    def build(a: Arrays) -> Svms:
        settings.update(json.loads(str(a.get("settings", "{}"))))
        keys, kernel = a["keys"].tolist(), Kernel(NAMES[NAMES.index(a["kernel"])], float(a["gamma"]), int(a["degree"]))
        if kernel.name == "linear":
            return LinearSvms(keys, a["weights"], a["biases"], a["edges"], a["support_counts"])
        return KernelSvms(keys, kernel, a["pool"], a["starts"], a["indices"], a["coefficients"], a["biases"])

    return load_model(name, "svms", build), settings


def load_svms(name: str) -> Loaded[Svms]:
    """Read the SVMs and their record: linear ones as (w, b), and others with their support vectors."""
    return load_svms_and_settings(name)[0]


def load_support_counts(name: str) -> np.ndarray:
    """The (K, B) `support_counts` of a file's SVMs, without reading their vectors, which may fill gigabytes."""

    def build(a: Arrays) -> np.ndarray:
        return a["support_counts"] if a["kernel"] == "linear" else np.diff(a["starts"])[:, None]

    return load_model(name, "svms", build, without=("pool", "weights")).model
