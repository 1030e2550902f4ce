"""Enrolments with a stretch from the wrong speaker, for experiments on robustness."""

import numpy as np

from svtk.corpus.dataset import DataSet
from svtk.errors import InputError
from svtk.metrics.speakers import Speakers
from svtk.seeding import generator


def choose_intruders(data: DataSet, seed: int) -> dict[str, str]:
    """For each model of the trials, another one of its sex that no chain of target trials links it to."""
    if data.trials is None or data.targets is None:
        raise InputError("expected labelled trials, to tell the speakers apart")
    numbers = Speakers.from_key(data.trials, data.targets).of_model
    speaker = {model: numbers[rows[0]] for model, rows in sorted(data.trials.rows_by_model.items())}
    intruders = {}
    for model in speaker:
        others = [m for m in speaker if speaker[m] != speaker[model] and data.sexes.get(m) == data.sexes.get(model)]
        if not others or model not in data.models:
            raise InputError(f"expected an enrolment for {model!r} and another speaker of its sex")
        intruders[model] = others[generator(seed, model).integers(len(others))]
    return intruders


def mix(own: np.ndarray, foreign: np.ndarray, share: float) -> np.ndarray:
    """(T, D) frames whose last `share` is foreign; a short intruder repeats."""
    count = round(share * len(own))
    return np.concatenate([own[: len(own) - count], foreign[np.arange(count) % len(foreign)]])
