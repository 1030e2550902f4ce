"""What a system asks of its parts. Each is a frozen dataclass of settings, arrays and other parts."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from svtk.audio.sound import Audio


class Analyser(Protocol):
    """Reduces a recording to a summary. Branches may share one, and it then runs once.

    One whose summary could give the words back says so with `reveals_speech = True`, and a store then drops it.
    """

    @property
    def rate(self) -> int:
        """The sample rate that it works at, in Hz."""

    def summarise(self, audio: Audio, activity: np.ndarray) -> np.ndarray:
        """A float32 array, from audio at `rate` or above and the mask of its 32 ms chunks that are speech."""

    def qualities(self, summaries: Sequence[np.ndarray]) -> np.ndarray:
        """(QUALITIES,) numbers that tell the calibration how ordinary one side's recordings are."""


QUALITIES = 3


def revealing(analysers: Sequence[Analyser]) -> list[bool]:
    """For each analyser, whether words could be had back from its summaries."""
    return [getattr(analyser, "reveals_speech", False) for analyser in analysers]


@runtime_checkable
class Scales(Protocol):
    """An analyser whose summary can count in part. Without this, a piece of an enrolment is kept whole or left out."""

    def scaled(self, summary: np.ndarray, weight: float) -> np.ndarray:
        """The summary of a recording that counts for `weight` times its speech, from 0 to 1."""


class Branch(Protocol):
    """Turns a speaker's recordings into a model, and scores models against tests. Both are rows of a fixed length."""

    @property
    def analyser(self) -> Analyser:
        """Where its summaries come from."""

    @property
    def size(self) -> int:
        """The length of a row."""

    def enroll(self, speakers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """(K, size) models, from the summaries of each speaker's recordings."""

    def prepare(self, tests: Sequence[np.ndarray]) -> np.ndarray:
        """(L, size) tests, from their summaries."""

    def score(self, models: np.ndarray, tests: np.ndarray) -> np.ndarray:
        """(K, L) scores. Each depends on its model and its test alone."""


@runtime_checkable
class KnowsChannels(Protocol):
    """A branch that can also place a side among channels, so that the calibration can tell when two share one."""

    @property
    def channel_size(self) -> int:
        """The number of coordinates, which may be 0."""

    def channel(self, speakers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """(K, channel_size) coordinates, whose dot product grows with what two sides' channels have in common."""


@runtime_checkable
class ScoresPairs(Protocol):
    """A branch whose work is for each pair, so that it is asked for the listed trials and not for a whole matrix."""

    def score_pairs(self, models: np.ndarray, tests: np.ndarray, pairs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """(N,) scores. `pairs` is (N,) rows of models and of tests."""


def all_pairs(branch: ScoresPairs, models: np.ndarray, tests: np.ndarray) -> np.ndarray:
    """Such a branch's (K, L) scores."""
    left, right = np.indices((len(models), len(tests)))
    return branch.score_pairs(models, tests, (left.ravel(), right.ravel())).reshape(left.shape)
