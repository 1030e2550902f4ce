"""ISV and JFA models as files. Their arrays are in units of the UBM's deviations."""

import numpy as np

from svtk.io.model_file import Arrays, Loaded, load_model, save_model
from svtk.io.provenance import Record
from svtk.ivector.extractor import Extractor
from svtk.ivector.factors import FactorModel


def factor_arrays(model: FactorModel) -> dict[str, np.ndarray]:
    """U and d, and for JFA also V, by their names in the file."""
    voices = {"voices": model.voices.matrix} if model.voices else {}
    return {"channels": model.channels.matrix, "diagonal": model.diagonal} | voices


def save_factor_model(name: str, model: FactorModel, record: Record) -> None:
    """Write the model, with the front end and the UBM that `record` names."""
    kind = "jfa" if model.voices else "isv"
    save_model(name, kind, Record(front_end=record.front_end, ubm=record.ubm), **factor_arrays(model))


def load_factor_model(name: str, kind: str) -> Loaded[FactorModel]:
    """The model of this kind, "isv" or "jfa"."""

    def build(a: Arrays) -> FactorModel:
        return FactorModel(Extractor(a["channels"]), a["diagonal"], Extractor(a["voices"]) if kind == "jfa" else None)

    return load_model(name, kind, build)
