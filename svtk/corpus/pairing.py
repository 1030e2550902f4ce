"""Trials for speech that is labelled only with its speakers and sessions."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from svtk.audio.source import Source
from svtk.corpus.audio_index import list_audio, prefer_converted
from svtk.corpus.dataset import DataSet
from svtk.errors import InputError
from svtk.io.trials import TrialsBuilder
from svtk.seeding import generator

# These bound the trials and the audio, so that a calibration on all of VoxCeleb costs what one on dev-clean does.
MOST_SPEAKERS, MOST_SESSIONS, MOST_UTTERANCES = 100, 4, 3


def read_speaker_folders(root: str) -> DataSet:
    """A folder of `speaker/session/file`, with a model for each session. In `speaker/file`, each file is a session."""
    data = DataSet(root)
    for path in prefer_converted(list_audio(root)):
        parts = Path(os.path.relpath(path, root)).parts
        if len(parts) < 2:
            raise InputError(f"{root}: expected recordings as speaker/session/file, found {parts[0]!r} in no folder")
        utterance, session = "/".join(parts), "/".join(parts[:2])
        data.recordings[utterance], data.speakers[session] = Source(path), parts[0]
        data.models.setdefault(session, []).append(utterance)
    if not data.models:
        raise InputError(f"{root}: expected recordings as speaker/session/file, or a wav.scp, found neither")
    return data


def with_trials(data: DataSet, groups: Mapping[str, str], tested: int) -> DataSet:
    """Try each model against the first `tested` utterances of every other model in its group."""
    trials, targets = TrialsBuilder(), []
    for model in data.models:
        for other, utterances in data.models.items():
            for test in utterances[:tested] if other != model and groups[other] == groups[model] else ():
                trials.add(model, test)
                targets.append(data.speakers[other] == data.speakers[model])
    return replace(data, trials=trials.finish(), targets=np.array(targets))


def _sessions(data: DataSet) -> dict[str, dict[str, list[str]]]:
    """Speaker -> session -> utterances. Where models are whole speakers, as in Kaldi, each recording is a session."""
    sessions: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for model, utterances in data.models.items():
        for utterance in utterances:
            recording = data.segments.get(utterance, utterance).split()[0]
            sessions[data.speaker_of(model)][model if data.speakers else f"{model}/{recording}"].append(utterance)
    return sessions


def across_sessions(data: DataSet, fewest: int, seed: int) -> DataSet:
    """A sample of the set's sessions, each tried against all the others. No target trial stays within one session.

    At least `fewest` speakers must have two sessions.
    """

    def shuffled(names: Mapping | list[str]) -> list[str]:
        return sorted(names, key=lambda name: generator(seed, name).random())

    sessions, models, speakers = _sessions(data), {}, {}
    if (found := sum(len(own) > 1 for own in sessions.values())) < fewest:
        raise InputError(
            f"{data.name}: expected at least {fewest} speakers with two or more sessions each, found {found} among "
            f"{len(sessions)} speakers"
        )
    # A speaker of one session can only be an impostor, and so comes last.
    for speaker in sorted(shuffled(sessions), key=lambda name: len(sessions[name]) < 2)[:MOST_SPEAKERS]:
        for session in shuffled(sessions[speaker])[:MOST_SESSIONS]:
            models[session], speakers[session] = shuffled(sessions[speaker][session])[:MOST_UTTERANCES], speaker
    sample = replace(data, models=models, speakers=speakers).keep(list(models), None)
    return with_trials(sample, dict.fromkeys(models, ""), MOST_UTTERANCES)
