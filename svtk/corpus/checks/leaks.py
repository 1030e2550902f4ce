"""Audio and speakers on both sides of a trial or in two sets, which would flatter every figure."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from svtk.corpus.checks.copies import originals
from svtk.corpus.dataset import DataSet
from svtk.corpus.problems import Problems
from svtk.trials import Trials, positions

_VOXCELEB_ID = re.compile(r"(?:.*/)?(id\d+)/[^/]+/[^/]+")  # speaker/video/utterance


# (file, track, channel) -> the (start, end, id) of its utterances, where one file stands for all its copies
_Stretches = dict[tuple[str, int, int], list[tuple[float, float, str]]]


def _stretches(sets: list[DataSet]) -> list[_Stretches]:
    original = originals(source.path for data in sets for source in data.recordings.values())
    found: list[_Stretches] = [defaultdict(list) for _ in sets]
    for data, stretches in zip(sets, found, strict=True):
        for key in data.utterance_ids():
            with suppress(ValueError):  # check_audio reports it
                utterance = data.utterance(key)
                side = original[utterance.source.path], utterance.source.track or 0, utterance.source.channel or 0
                stretches[side].append((utterance.start, utterance.end or np.inf, key))
    return found


def _whole(digests: Mapping[str, str]) -> _Stretches:
    stretches: _Stretches = defaultdict(list)
    for key, digest in digests.items():
        stretches[digest, 0, 0].append((0, np.inf, key))
    return stretches


def check_enrolments(data: DataSet, audio: Mapping[str, str], problems: Problems) -> None:
    """No model of a trial may hold the same audio twice, or be tested on audio that it holds.

    `audio` gives utterances with the same audio one name. A Kaldi spk2utt often lists all of a speaker's recordings,
    the tests among them. A recording may still enrol one model and test another.
    """
    if not (trials := data.trials):
        return
    models = {name: [audio.get(each, each) for each in data.models.get(name, ())] for name in trials.models}
    twice = [name for name, own in models.items() if len(set(own)) < len(own)]
    problems.add_ids(data.name, twice, "model(s) enrolled on the same audio twice")
    pairs = [(n, each) for n, own in enumerate(models.values()) for each in own]
    pairs += [(n, audio.get(name, name)) for n, name in enumerate(models) if name in data.joined]
    spoken = [utterance for _, utterance in pairs]
    enrolled = Trials(list(models), spoken, np.array([n for n, _ in pairs], np.int32), positions(spoken, spoken))
    rows = enrolled.find(replace(trials, tests=[audio.get(test, test) for test in trials.tests]))
    names = [trials.name(row) for row in np.flatnonzero(rows >= 0)]
    problems.add_ids(data.name, names, "trial(s) that test a model on its own enrolment")


def _first_ids(audio: _Stretches) -> dict[str, str]:
    """Each utterance's id -> the first id that the lists give the same stretch of audio."""
    same = {}
    for stretches in audio.values():
        first: dict[tuple[float, float], str] = {}
        same.update({key: first.setdefault((start, end), key) for start, end, key in stretches})
    return same


def _speakers(data: DataSet) -> tuple[set[str], set[str]]:
    """The speakers that a set enrols, and those that it enrols or tests, as far as its lists say."""

    def speakers_in(utterances: list[str]) -> set[str]:
        named = {match[1] for match in map(_VOXCELEB_ID.fullmatch, utterances) if match}
        return named | {data.speaker_of(data.owners[each]) for each in utterances if each in data.owners}

    enrolled = set(map(data.speaker_of, data.models)).union(*map(speakers_in, data.models.values()))
    return enrolled, enrolled | speakers_in(data.trials.tests if data.trials else [])


def check_leaks(sets: list[DataSet], problems: Problems, digests: Sequence[Mapping[str, str]] = ()) -> None:
    """Each set must pass `check_enrolments`, and no speaker or stretch of audio may be in two sets.

    Links and byte-for-byte copies of a file count as that file. For sets of features, `digests` are each utterance's,
    and equal matrices count as one recording.
    """
    known = []
    for data, audio in zip(sets, list(map(_whole, digests)) or _stretches(sets), strict=True):
        check_enrolments(data, _first_ids(audio), problems)
        known.append((data.name, audio, *_speakers(data)))
    for (name, audio, enrolled, spoken), (other, other_audio, other_enrolled, other_spoken) in combinations(known, 2):
        where = f"{name} and {other}"
        # Tests are not compared with tests, since two sets may both give theirs to a speaker called "unknown".
        problems.add_ids(where, sorted(enrolled & other_spoken | spoken & other_enrolled), "speaker(s) in both")
        shared = [
            key if key == other_key else f"{key} = {other_key}"
            for side, own in audio.items()
            for start, end, key in own
            for other_key in [k for since, until, k in other_audio.get(side, ()) if start < until and since < end][:1]
        ]
        problems.add_ids(where, shared, "recording(s) in both")
