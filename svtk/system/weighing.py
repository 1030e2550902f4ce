"""Weighing an enrolment: each piece counts by its membership of the main voice.

The distances are the system's own calibrated ratios. So a piece that is too short or too noisy to judge keeps its
full weight, and an enrolment of one voice is left exactly as it is.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Protocol

import numpy as np

from svtk.svm.membership import gaussmf
from svtk.system.protocols import Analyser, Scales
from svtk.system.recordings import Recording
from svtk.system.verdict import Comparison, Stretch

LEAST_SECONDS = 16.0  # of speech: a shorter enrolment has none to spare, and too little to judge by
MAJORITY = 0.6  # the share of the speech that must remain; otherwise nobody can say whose enrolment it is
GROUPED = 48  # the longest pieces are grouped into voices, and any others are only compared with those
# These were chosen on LibriSRE's dev set.
ALIKE = 0.0  # the ratio from which two groups of pieces are one voice
DOUBT, WIDTH = 0.0, 0.8  # the membership is 1 down to the ratio DOUBT, and then falls as a Gaussian of this width
PRUNE = 0.05  # a lower membership is 0
REPORTED = 0.5  # a lower membership sounds like someone else


class CalibratedSystem(Protocol):
    """What weighing needs of a `System`, which calls it to make an enrolment."""

    @property
    def analysers(self) -> tuple[Analyser, ...]:
        """In the order of a recording's summaries."""

    def models(self, speakers: Sequence[Sequence[Recording]]) -> np.ndarray:
        """(K,) records, from each speaker's recordings."""

    def tests(self, recordings: Sequence[Recording]) -> np.ndarray:
        """(L,) records."""

    def compare(self, models: np.ndarray, tests: np.ndarray, pairs: tuple[np.ndarray, np.ndarray]) -> Comparison:
        """The log-likelihood ratios of N trials, given as (N,) rows of models and of tests."""


def _ratios(system: CalibratedSystem, voices: Sequence[Sequence[Recording]], tests: np.ndarray) -> np.ndarray:
    """(V, L) ratios of the voices' models against L tests."""
    rows, columns = np.indices((len(voices), len(tests))).reshape(2, -1)
    return system.compare(system.models(voices), tests, (rows, columns)).values.reshape(len(voices), -1)


def _merge(ratios: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Average linkage of V voices with (V, V) ratios and (V,) seconds -> (V,) numbers of the merged ones, from 0."""
    labels = np.arange(len(seconds))
    while labels.max():
        shares = _shares(labels, seconds)
        between = shares @ ratios @ shares.T
        np.fill_diagonal(between, -np.inf)
        if between.max() < ALIKE:
            break
        first, second = np.unravel_index(between.argmax(), between.shape)
        labels = np.unique(np.where(labels == second, first, labels), return_inverse=True)[1]
    return labels


def _shares(labels: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(V, N): each of N items' share of the seconds of its group."""
    own = (labels == np.arange(labels.max() + 1)[:, None]) * seconds
    return own / own.sum(1, keepdims=True)


def main_voice_ratios(system: CalibratedSystem, pieces: Sequence[Recording]) -> np.ndarray:
    """(N,) ratios of each piece's voice against the voice with the most speech, whose own pieces get infinity.

    The pieces come longest first. Voices are built from the bottom up, since a model of all the other pieces would
    hold an intruder's other turns, and vouch for each of them.
    """
    grouped, rest = pieces[:GROUPED], pieces[GROUPED:]
    seconds, tests = np.array([piece.seconds for piece in grouped]), system.tests(grouped)
    labels = np.arange(len(grouped))
    while True:
        voices = [list(compress(grouped, labels == label)) for label in range(labels.max() + 1)]
        ratios = _ratios(system, voices, tests) @ _shares(labels, seconds).T if len(voices) > 1 else np.zeros((1, 1))
        ratios, totals = (ratios + ratios.T) / 2, np.bincount(labels, seconds)
        if (merged := _merge(ratios, totals)).max() == labels.max():
            break
        labels = merged[labels]
    to_main = np.where(np.arange(len(voices)) == totals.argmax(), np.inf, ratios[totals.argmax()])
    found, kept = [to_main[labels]], [voice for voice, ratio in zip(voices, to_main, strict=True) if ratio >= DOUBT]
    for start in range(0, len(rest), 256):
        found.append(_ratios(system, kept, system.tests(rest[start : start + 256])).max(0))
    return np.concatenate(found)


def memberships(ratios: np.ndarray) -> np.ndarray:
    """(N,) ratios against the main voice -> (N,) memberships from 0 to 1."""
    values = gaussmf(np.minimum(ratios, DOUBT), WIDTH, DOUBT)
    return np.where(values < PRUNE, 0, values)


def _scaled(recording: Recording, weight: float, analysers: Sequence[Analyser]) -> Recording:
    summaries = tuple(
        analyser.scaled(summary, weight) if summary.size and isinstance(analyser, Scales) else summary
        for analyser, summary in zip(analysers, recording.summaries, strict=True)
    )
    return replace(recording, seconds=recording.seconds * weight, summaries=summaries)


def _in_order(recordings: Sequence[Recording]) -> list[int]:
    return sorted(range(len(recordings)), key=lambda number: recordings[number].digest)


def _pieces(recordings: Sequence[Recording]) -> tuple[np.ndarray, list[Recording], np.ndarray]:
    """All N pieces, longest first, between the (N,) numbers of their recordings and their (N,) seconds."""
    owned = [(n, piece) for n in _in_order(recordings) for piece in recordings[n].pieces or [recordings[n]]]
    owners, pieces = zip(*sorted(owned, key=lambda pair: -pair[1].seconds), strict=True)
    return np.array(owners), list(pieces), np.array([piece.seconds for piece in pieces])


def brings_another_voice(system: CalibratedSystem, enrolled: Sequence[Recording], added: Sequence[Recording]) -> bool:
    """Whether the added recordings hold so much of another voice that it would replace the enrolled one, or join it."""
    owners, pieces, seconds = _pieces([*enrolled, *added])
    if seconds.sum() <= LEAST_SECONDS:
        return False
    found = memberships(main_voice_ratios(system, pieces))
    earlier, foreign = owners < len(enrolled), found < REPORTED
    replaced = seconds @ (earlier & foreign) > seconds @ earlier / 2
    return bool(replaced or (found @ seconds < MAJORITY * seconds.sum() and (foreign & ~earlier).any()))


def weigh(system: CalibratedSystem, recordings: Sequence[Recording]) -> tuple[list[Recording], tuple[Stretch, ...]]:
    """What one speaker's model is to be made of, and the stretches that sound like someone else.

    The order of the recordings changes only the numbers that the stretches call them by.
    """
    if not any(recording.weighed for recording in recordings):
        return list(recordings), ()
    numbers = _in_order(recordings)
    owners, pieces, seconds = _pieces(recordings)
    if len(pieces) == 1 or seconds.sum() <= LEAST_SECONDS:
        return [recordings[number] for number in numbers], ()

    found = memberships(main_voice_ratios(system, pieces))
    found[[not recordings[number].weighed for number in owners]] = 1
    weights = found if all(isinstance(each, Scales) for each in system.analysers) else 1.0 * (found >= REPORTED)
    if weights @ seconds < MAJORITY * seconds.sum():
        weights = np.ones(len(pieces))
    kept = []
    for number in numbers:
        rows = np.flatnonzero(owners == number)
        # The whole was normalised over all of its speech, so it serves unless its pieces differ.
        parts = [pieces[row] for row in rows] if np.ptp(weights[rows]) else [recordings[number]]
        for part, weight in zip(parts, weights[rows].tolist(), strict=False):
            kept += [_scaled(part, weight, system.analysers)] if weight else []
    others = [
        Stretch(int(owners[row]) + 1, round(start, 2), round(end, 2), round(float(weights[row]), 2))
        for row in np.flatnonzero(found < REPORTED)
        for start, end in pieces[row].spans.tolist()
    ]
    return kept, tuple(sorted(others, key=lambda each: (each.recording, each.start)))
