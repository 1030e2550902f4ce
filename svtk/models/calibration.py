"""Calibrations as files."""

from svtk.backend.calibration import Calibration
from svtk.io.model_file import Loaded, load_model, save_model
from svtk.io.provenance import Record


def save_calibration(name: str, calibration: Calibration, systems: list[str]) -> None:
    save_model(name, "calibration", Record(), weights=calibration.weights, offset=calibration.offset, systems=systems)


def load_calibration(name: str) -> Loaded[tuple[Calibration, list[str]]]:
    """The calibration, and the base names of the score files that it was trained on."""
    return load_model(
        name, "calibration", lambda a: (Calibration(a["weights"], float(a["offset"])), a["systems"].tolist())
    )
