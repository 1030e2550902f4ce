"""The voices of a recording: the diarizer's candidates, merged by a system's own calibrated ratios."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from svtk.diarization.linkage import average_linkage, cut_tree, renumbered
from svtk.errors import NoSpeech
from svtk.frontend.speech import CHUNK_SECONDS
from svtk.system.protocols import Analyser, Branch
from svtk.system.recordings import Recording, Speech, runs_of
from svtk.system.verdict import Comparison
from svtk.system.windows import candidates

LEAST_SECONDS = {True: 3.0, False: 5.0}  # of speech that is searched, by whether the system `separates`
SAMPLE_SECONDS = 12.0  # of a candidate's speech that the system judges it by
LONGEST_PAUSE = 1.0  # seconds, within a turn
PAIRS_AT_ONCE = 1 << 16
# Seconds of the shorter of two stretches of one recording -> the ratio from which they are one voice. It is above 0,
# since they share a channel, and grows, since one voice's ratio does. These were chosen on dev.
ONE_VOICE = {0.0: -1.5, 3.0: 1.5, 10.0: 1.5, 20.0: 3.0}


@dataclass(frozen=True)
class SpeakerTurn:
    """A stretch in which one person speaks. `System.diarize` returns them."""

    start: float  # seconds into the recording
    end: float  # seconds into the recording
    speaker: int  # from 1, in the order in which the voices are first heard


class CalibratedSystem(Protocol):
    """What the search for voices needs of a `System`, which calls it."""

    @property
    def analysers(self) -> tuple[Analyser, ...]:
        """In the order of a recording's summaries."""

    @property
    def branches(self) -> tuple[Branch, ...]:
        """What scores a trial."""

    @property
    def separates(self) -> bool:
        """Whether it tells two voices of one recording apart in a few seconds."""

    def models(self, speakers: Sequence[Sequence[Recording]]) -> np.ndarray:
        """(K,) records, from each speaker's recordings."""

    def tests(self, recordings: Sequence[Recording]) -> np.ndarray:
        """(L,) records."""

    def compare(
        self, models: np.ndarray, tests: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], *, guarded: bool = True
    ) -> Comparison:
        """The log-likelihood ratios of N trials, given as (N,) rows of models and of tests."""


def ratio_matrix(system: CalibratedSystem, models: np.ndarray, tests: np.ndarray, guarded: bool = False) -> np.ndarray:
    """The (K, L) ratios of K models against L tests.

    Unless `guarded`, no pair is held to lie outside the calibration: that is no evidence for two voices.
    """
    rows = []
    for part in np.array_split(models, min(len(models), 1 + len(models) * len(tests) // PAIRS_AT_ONCE)):
        left, right = np.indices((len(part), len(tests))).reshape(2, -1)
        rows.append(system.compare(part, tests, (left, right), guarded=guarded).values.reshape(len(part), -1))
    return np.vstack(rows)


def needed_ratios(system: CalibratedSystem, seconds: np.ndarray) -> np.ndarray:
    """The (N, N) ratios from which two of N stretches of one recording, with (N,) seconds of speech, are one voice."""
    return system.separates * np.interp(np.minimum.outer(seconds, seconds), list(ONE_VOICE), list(ONE_VOICE.values()))


def _sample(speech: Speech, chunks: np.ndarray) -> np.ndarray:
    """The chunks of a candidate's longest turns, up to SAMPLE_SECONDS of speech."""
    lengths = np.diff(runs_of(chunks)).ravel()
    ordered = chunks[np.argsort(-np.repeat(lengths, lengths), kind="stable")]
    return np.sort(ordered[speech.activity[ordered].cumsum() <= SAMPLE_SECONDS / CHUNK_SECONDS])


def find_voices(
    system: CalibratedSystem, speech: Speech, count: int | None = None, opening: bool = False
) -> list[np.ndarray]:
    """The rising numbers of each voice's chunks, in the order in which the voices are first heard.

    Every chunk has a voice, the pauses too. There are `count` voices, if that is given and the speech is long enough.
    With `opening`, the first seconds are always tried as a greeting in another voice.
    """
    labels = np.zeros(len(speech.activity), int)
    searched = count != 1 and speech.activity.sum() * CHUNK_SECONDS >= LEAST_SECONDS[system.separates]
    found, judged, pieces = list(candidates(system.branches, speech, count or 1, opening)) if searched else [], [], []
    for chunks in found if len(found) > 1 else ():
        with suppress(NoSpeech):  # a front end hears nothing in it, so it goes with the main voice
            pieces.append(speech.piece(_sample(speech, chunks)))
            judged.append(chunks)
    if len(pieces) > 1:
        seconds = np.array([speech.activity[chunks].sum() for chunks in judged]) * CHUNK_SECONDS
        ratios = ratio_matrix(system, system.models([[piece] for piece in pieces]), system.tests(pieces))
        merges = average_linkage((ratios + ratios.T) / 2 - needed_ratios(system, seconds), seconds)
        voices = cut_tree(merges, 0, count)
        labels[:] = np.bincount(voices, seconds).argmax()
        for chunks, voice in zip(judged, voices, strict=True):
            labels[chunks] = voice
    labels = renumbered(labels)
    return [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]


def as_pieces(speech: Speech, voices: Sequence[np.ndarray], most: int | None = None) -> tuple[Recording, ...]:
    """Each voice as a recording of its own; nothing if there is only one. Beyond `most`, the smallest count as one."""
    if most and len(voices) > most:
        ranked = sorted(voices, key=lambda chunks: -speech.activity[chunks].sum())
        voices = [*ranked[: most - 1], np.sort(np.concatenate(ranked[most - 1 :]))]
    pieces = []
    for chunks in voices if len(voices) > 1 else ():
        with suppress(NoSpeech):  # for a system other than the one that found the voices
            pieces.append(speech.piece(chunks))
    return tuple(pieces) if len(pieces) > 1 else ()


def turns_of(speech: Speech, voices: Sequence[np.ndarray]) -> list[SpeakerTurn]:
    """The voices' turns, in the order of time. A turn ends at another voice, or at a pause of over LONGEST_PAUSE."""
    turns = []
    for speaker, chunks in enumerate(voices, 1):
        spoken = [first + np.flatnonzero(speech.activity[first:end]) for first, end in runs_of(chunks)]
        runs = np.vstack([runs_of(own, round(LONGEST_PAUSE / CHUNK_SECONDS)) for own in spoken if len(own)])
        turns += [SpeakerTurn(start, end, speaker) for start, end in speech.seconds_of(runs).round(3).tolist()]
    return sorted(turns, key=lambda turn: turn.start)
