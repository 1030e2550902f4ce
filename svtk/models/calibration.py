"""Calibrations as files, with what is known of the systems that they were trained on."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from svtk.backend.calibration import Calibration, Spread
from svtk.errors import InputError
from svtk.io.model_file import Arrays, Loaded, load_model, save_model
from svtk.io.provenance import Record
from svtk.io.score_record import SystemRecord, difference


class Input(NamedTuple):
    """One system that a calibration takes: its score file's base name, and its record and spread if known."""

    name: str
    system: SystemRecord | None = None
    spread: Spread | None = None


def save_calibration(name: str, calibration: Calibration, inputs: Sequence[Input]) -> None:
    """Write a calibration that has one weight for each of `inputs`."""
    save_model(
        name,
        "calibration",
        Record(),
        weights=calibration.weights,
        offset=calibration.offset,
        systems=[each.name for each in inputs],
        records=json.dumps([[each.system, each.spread] for each in inputs]),
    )


def _build(arrays: Arrays) -> tuple[Calibration, list[Input]]:
    names = arrays["systems"].tolist()
    records = json.loads(arrays["records"].item()) if "records" in arrays else [(None, None)] * len(names)
    inputs = [
        Input(name, system, Spread(*spread) if spread else None)
        for name, (system, spread) in zip(names, records, strict=True)
    ]
    return Calibration(arrays["weights"], float(arrays["offset"])), inputs


def load_calibration(name: str) -> Loaded[tuple[Calibration, list[Input]]]:
    """The calibration, and the systems that it was trained on."""
    return load_model(name, "calibration", _build)


def require_inputs(calibration: Loaded[tuple[Calibration, list[Input]]], given: Sequence[Input]) -> None:
    """Refuse other systems than the calibration was trained on, or the same in another order."""
    model, trained = calibration.model
    if len(given) != len(model.weights):
        raise InputError(f"{calibration.name}: expected the scores of {len(model.weights)} systems, found {len(given)}")
    names, expected = [each.name for each in given], [each.name for each in trained]
    if names != expected and sorted(names) == sorted(expected):
        raise InputError(f"{calibration.name}: expected the systems in the order {expected}, found {names}")
    for number, (ours, theirs) in enumerate(zip(given, trained, strict=False), 1):
        cause = difference(ours.system, theirs.system)
        recorded = all("ubm" in (each.system or {}) for each in (ours, theirs))
        if not (cause or recorded) and ours.spread and theirs.spread and not theirs.spread.admits(ours.spread):
            cause = f"scores run {ours.spread}, not {theirs.spread}"
        if cause:
            raise InputError(
                f"{calibration.name}: system {number} was {theirs.name!r} in training, and {ours.name!r} is another: "
                f"its {cause}. Give the same systems in the same order, or train the calibration again"
            )
