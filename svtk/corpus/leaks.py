"""Audio and speakers on both sides of a trial or in two sets, which would flatter every figure."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from svtk.corpus.dataset import DataSet
from svtk.corpus.problems import Problems
from svtk.io.trials import TrialsBuilder

_VOXCELEB_ID = re.compile(r"(?:.*/)?(id\d+)/[^/]+/[^/]+")  # speaker/video/utterance


def _stretches(data: DataSet) -> dict[tuple[str, int], list[tuple[float, float, str]]]:
    """(file, channel) -> the (start, end, id) of its utterances."""
    found = defaultdict(list)
    for key in data.utterance_ids():
        with suppress(ValueError):  # check_audio reports it
            utterance = data.utterance(key)
            side = os.path.realpath(utterance.source.path), utterance.source.channel or 0
            found[side].append((utterance.start, utterance.end or np.inf, key))
    return found


def check_self_trials(data: DataSet, problems: Problems) -> None:
    """A Kaldi spk2utt often lists all of a speaker's recordings, the tests among them."""
    if not (trials := data.trials):
        return
    same = {}  # one id for each stretch of audio, however many the lists give it
    for stretches in _stretches(data).values():
        first: dict[tuple[float, float], str] = {}
        same.update({key: first.setdefault((start, end), key) for start, end, key in stretches})
    enrolled = TrialsBuilder()
    for model, utterances in data.models.items():
        for utterance in utterances:
            enrolled.add(model, same.get(utterance, utterance))
    rows = enrolled.finish().find(replace(trials, tests=[same.get(test, test) for test in trials.tests]))
    names = [trials.name(row) for row in np.flatnonzero(rows >= 0)]
    problems.add_ids(data.name, names, "trial(s) that test a model on its own enrolment")


def _speakers(data: DataSet) -> tuple[set[str], set[str]]:
    """The speakers that a set enrols, and those that it enrols or tests, as far as its lists say."""

    def heard_in(utterances: list[str]) -> set[str]:
        named = {match[1] for match in map(_VOXCELEB_ID.fullmatch, utterances) if match}
        return named | {data.speaker_of(data.owners[each]) for each in utterances if each in data.owners}

    enrolled = set(map(data.speaker_of, data.models)).union(*map(heard_in, data.models.values()))
    return enrolled, enrolled | heard_in(data.trials.tests if data.trials else [])


def check_disjoint(sets: list[DataSet], problems: Problems) -> None:
    """No speaker and no stretch of audio may be in two sets."""
    known = [(data.name, _stretches(data), *_speakers(data)) for data in sets]
    for (name, audio, enrolled, heard), (other, other_audio, other_enrolled, other_heard) in combinations(known, 2):
        where = f"{name} and {other}"
        # Tests are not compared with tests, since two sets may both give theirs to a speaker called "unknown".
        problems.add_ids(where, sorted(enrolled & other_heard | heard & other_enrolled), "speaker(s) in both")
        shared = [
            key
            for side, own in audio.items()
            for start, end, key in own
            if any(start < other_end and other_start < end for other_start, other_end, _ in other_audio.get(side, ()))
        ]
        problems.add_ids(where, shared, "recording(s) in both")
