"""What a system asks of its parts. Each is a frozen dataclass of settings, arrays and other parts."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from svtk.audio.sound import Audio


class Analyser(Protocol):
    """Reduces a recording to a summary. Branches may share one, and it then runs once."""

    @property
    def rate(self) -> int:
        """The sample rate that it works at, in Hz."""

    def summarise(self, audio: Audio, activity: np.ndarray) -> np.ndarray:
        """A float32 array, from audio at `rate` or above and the mask of its 32 ms chunks that are speech."""

    def qualities(self, summaries: Sequence[np.ndarray]) -> np.ndarray:
        """(QUALITIES,) numbers that tell the calibration how ordinary one side's recordings are."""


QUALITIES = 3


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
