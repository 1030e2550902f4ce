"""Stages that train a network. They need torch, which is imported only here and only when one runs."""

import hashlib
import importlib.util
from collections.abc import Callable, Sequence
from pathlib import Path

from svtk.augment.policy import Policy
from svtk.corpus.sessions import Session, list_sessions
from svtk.errors import InputError, located
from svtk.io.files import all_or_nothing, open_input, open_output, remove_output
from svtk.network.settings import DETECTOR_SCHEDULE, POLICY, Schedule, SpeakerTask
from svtk.stages.system.batch import load_with_audio

Trainer = Callable[[list[Session], Path], dict[str, bytes]]  # the files to write, by their paths


@all_or_nothing()
def _train(data: str, model: str, seed: int, settings: object, run: Trainer) -> None:
    """Write what `run` makes of the data's sessions and a checkpoint's path."""
    if not importlib.util.find_spec("torch"):
        raise InputError("training a network needs svtk's extra `train`: pip install '.[train]' in svtk's folder")
    with located(data):
        sessions = list_sessions(load_with_audio(data), seed)
    # The name tells runs apart, so that other settings neither resume from a checkpoint nor overwrite it.
    checkpoint = Path(f"{model}.{hashlib.sha256(repr((settings, sessions)).encode()).hexdigest()[:8]}.checkpoint")
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    with located(data):
        files = run(sessions, checkpoint)
    for path, content in files.items():
        with open_output(path) as file:
            file.write(content)
    if files:
        remove_output(str(checkpoint))


def train_network(
    data: str, model: str, *, policy: Policy = POLICY, task: SpeakerTask | None = None,
    schedule: Schedule | None = None, start_from: str | None = None, weights: str | None = None, workers: int = 0,
) -> None:  # fmt: skip
    """Train a speaker network on a data directory, and write it as the ONNX file `model`.

    `weights` names a file for its trainable weights, which a later run can take as `start_from`.
    """
    start = None
    if start_from:
        with open_input(start_from) as file:
            start = file.read()
    settings = policy, task or SpeakerTask(), schedule or Schedule(), start

    def run(sessions: list[Session], checkpoint: Path) -> dict[str, bytes]:
        from svtk.network.training.speaker import train_speaker_network

        if not (trained := train_speaker_network(sessions, *settings, checkpoint, workers)):
            return {}
        return {model: trained[0]} | ({weights: trained[1]} if weights else {})

    _train(data, model, settings[2].seed, settings, run)


def train_detector(
    data: str,
    words: str,
    sounds: Sequence[str],
    model: str,
    *,
    schedule: Schedule = DETECTOR_SCHEDULE,
    workers: int = 0,
) -> None:
    """Train a speech detector on data directories of sentences and of single words, and folders of other sounds."""

    def run(sessions: list[Session], checkpoint: Path) -> dict[str, bytes]:
        from svtk.network.training import detector

        single = list_sessions(load_with_audio(words), schedule.seed)
        trained = detector.train_detector(sessions, single, list(sounds), schedule, checkpoint, workers)
        return {model: trained} if trained else {}

    _train(data, model, schedule.seed, (words, sounds, schedule), run)
