"""Who speaks in each trial. A bootstrap must know, and a key says only which pairs are one person."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from svtk.errors import InputError, some
from svtk.trials import Trials

MIN_COVERAGE = 0.05  # of the pairs of speakers, that a key must compare before its links are taken for all there are


@dataclass(frozen=True, eq=False)
class Speakers:
    """The (N,) speaker numbers on each side of the trials."""

    of_model: np.ndarray
    of_test: np.ndarray
    count: int
    source: str = "the key's target trials"

    @classmethod
    def from_key(cls, trials: Trials, targets: np.ndarray) -> "Speakers":
        """Models and tests that a chain of target trials joins are one speaker; any other id is a speaker alone."""
        ids = [("model", name) for name in trials.models] + [("test", name) for name in trials.tests]
        # Numbered by name, so that the order of the lines cannot change the draws.
        rank = np.argsort(sorted(range(len(ids)), key=ids.__getitem__)).astype(np.int32)
        models, tests = rank[trials.model_index], rank[len(trials.models) :][trials.test_index]
        from scipy.sparse import coo_array, csgraph

        links = coo_array((np.ones(targets.sum()), (models[targets], tests[targets])), shape=(len(ids), len(ids)))
        count, speaker = csgraph.connected_components(links, directed=False)
        return cls(speaker[models], speaker[tests], count)

    @classmethod
    def named(cls, trials: Trials, names: list[str], source: str) -> "Speakers":
        """From the speaker's name for each of the trials' models, and then for each of their tests."""
        distinct, numbers = np.unique(names, return_inverse=True)
        models, tests = np.split(numbers.astype(np.int32), [len(trials.models)])
        return cls(models[trials.model_index], tests[trials.test_index], len(distinct), source)

    def subset(self, mask: np.ndarray) -> "Speakers":
        """Of some of the trials, numbered without the speakers who are in none of them."""
        models, tests = self.of_model[mask], self.of_test[mask]
        used = np.bincount(models, minlength=self.count) + np.bincount(tests, minlength=self.count) > 0
        numbers = np.cumsum(used, dtype=np.int32) - 1
        return Speakers(numbers[models], numbers[tests], int(used.sum()), self.source)

    def pairs(self) -> np.ndarray:
        """(N,) of_model * count + of_test."""
        return self.of_model.astype(np.int32 if self.count**2 < 1 << 31 else np.int64) * self.count + self.of_test


def _prefixes(ids: list[str]) -> Iterator[list[str]]:
    """Guesses at each id's speaker: its first word, its file name's first word, then its first two words and so on."""
    words = [re.split(r"[/\\_-]", name) for name in ids]
    yield [each[0] for each in words]
    yield [re.split("[_-]", name.rpartition("/")[2])[0] for name in ids]
    for length in range(2, min(max(map(len, words)), 10)):
        yield ["/".join(each[:length]) for each in words]


def _from_map(trials: Trials, targets: np.ndarray, speaker_of: Mapping[str, str]) -> Speakers:
    known = set(speaker_of.values())
    names = [speaker_of.get(name, name if name in known else "") for name in trials.models]
    names += [speaker_of.get(name, "") for name in trials.tests]
    if missing := [each for each, name in zip(trials.models + trials.tests, names, strict=True) if not name]:
        raise InputError(f"no speaker for {some(missing)}")
    speakers = Speakers.named(trials, names, "the map")
    if len(wrong := np.flatnonzero(targets & (speakers.of_model != speakers.of_test))):
        raise InputError(f"gives two speakers for the target trial {trials.name(wrong[0])!r}")
    return speakers


def find_speakers(trials: Trials, targets: np.ndarray, speaker_of: Mapping[str, str] | None = None) -> Speakers | None:
    """The speakers from a map of ids; else from a start of the ids that agrees with every label; else from the key.

    None for a sparse list of pairs with opaque ids: it links few of a speaker's recordings, so each speaker would be
    taken for many, and an interval would be far too narrow.
    """
    if speaker_of is not None:
        return _from_map(trials, targets, speaker_of)
    for names in _prefixes(trials.models + trials.tests):
        speakers = Speakers.named(trials, names, "the ids")
        if np.array_equal(speakers.of_model == speakers.of_test, targets):
            return speakers
    speakers = Speakers.from_key(trials, targets)
    possible = np.count_nonzero(np.bincount(speakers.of_model)) * np.count_nonzero(np.bincount(speakers.of_test))
    compared = 1 + np.count_nonzero(np.diff(np.sort(speakers.pairs())))
    repeats = len(trials) > min(len(trials.models), len(trials.tests))
    return speakers if repeats and compared >= MIN_COVERAGE * int(possible) else None
