"""Everything that can be known to be wrong with a corpus before any training."""

import os
from collections import defaultdict
from contextlib import suppress
from itertools import combinations

import numpy as np

from svtk.corpus.dataset import DataSet
from svtk.corpus.problems import Problems
from svtk.errors import InputError, located
from svtk.io.audio import Shape, choose_channel, probe
from svtk.io.files import is_command, permit_command
from svtk.io.trials import TrialsBuilder
from svtk.metrics.detection import require_both_classes


def check_audio(data: DataSet, problems: Problems, sample_rate: int = 0) -> None:
    """Headers only: silence is found later, by the front end."""
    shapes: dict[str, Shape] = {}
    for key in data.utterance_ids():
        with problems.collecting("missing or unreadable audio", f"{data.name}: {key!r}"):
            utterance = data.utterance(key)
            path = utterance.source.path
            if is_command(path):
                permit_command(path)
                continue
            shape = shapes[path] = shapes.get(path) or probe(path)
            with located(path):
                choose_channel(utterance.source.channel, shape.channels)
                utterance.span(shape.frames, shape.rate)
                if shape.rate < sample_rate:
                    raise InputError(f"expected a sample rate of {sample_rate} Hz or more, found {shape.rate} Hz")
                if not shape.frames:
                    raise InputError("expected samples, found none")


def check_models_known(data: DataSet, problems: Problems) -> None:
    if data.trials and data.models:
        unknown = [model for model in data.trials.models if model not in data.models]
        problems.add_ids(data.name, unknown, "model(s) of the trials not in the enrolment list", data.models)


def check_classes(data: DataSet, problems: Problems) -> None:
    if data.targets is not None:
        with problems.collecting("one class", f"{data.name}: the key"):
            require_both_classes(data.targets)


def check_ids(data: DataSet, problems: Problems) -> None:
    """For a Kaldi directory, whose lists were not joined by us."""
    known = dict.fromkeys(data.utterance_ids())
    source = "segments" if data.segments else "wav.scp"
    enrolled = [utterance for utterances in data.models.values() for utterance in utterances]
    for what, names in (("enrolment", enrolled), ("trial", data.trials.tests if data.trials else [])):
        missing = list(dict.fromkeys(name for name in names if name not in known))
        problems.add_ids(data.name, missing, f"{what} id(s) with no audio in {source}", known)


def check_self_trials(data: DataSet, problems: Problems) -> None:
    """A Kaldi spk2utt often lists all of a speaker's recordings, the tests among them."""
    if trials := data.trials:
        enrolled = TrialsBuilder()
        for model, utterances in data.models.items():
            for utterance in utterances:
                enrolled.add(model, utterance)
        rows = np.flatnonzero(enrolled.finish().find(trials) >= 0)
        problems.add_ids(
            data.name, [trials.name(row) for row in rows], "trial(s) that test a model on its own enrolment"
        )


def check_disjoint(sets: list[DataSet], problems: Problems) -> None:
    """No speaker and no stretch of audio may be in two sets."""

    def stretches(data: DataSet) -> dict[tuple[str, int], list[tuple[float, float, str]]]:
        found = defaultdict(list)
        for key in data.utterance_ids():
            with suppress(ValueError):  # check_audio reports it
                utterance = data.utterance(key)
                side = os.path.realpath(utterance.source.path), utterance.source.channel or 0
                found[side].append((utterance.start, utterance.end or np.inf, key))
        return found

    known = [(data, stretches(data), set(map(data.speaker_of, data.models))) for data in sets]
    for (first, first_audio, first_speakers), (second, second_audio, second_speakers) in combinations(known, 2):
        where = f"{first.name} and {second.name}"
        problems.add_ids(where, sorted(first_speakers & second_speakers), "speaker(s) in both")
        shared = [
            key
            for side, own in first_audio.items()
            for start, end, key in own
            if any(start < other_end and other_start < end for other_start, other_end, _ in second_audio.get(side, ()))
        ]
        problems.add_ids(where, shared, "recording(s) in both")
