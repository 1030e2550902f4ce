"""Weighing an enrolment: each piece counts by its membership of the main voice.

The distances are the system's own calibrated ratios. So a piece that is too short or too noisy to judge keeps its
full weight, and an enrolment of one voice is left exactly as it is.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from svtk.diarization.linkage import average_linkage, cut_tree
from svtk.svm.membership import gaussmf
from svtk.system.protocols import Analyser, Scales
from svtk.system.recordings import Recording
from svtk.system.verdict import Doubt, Stretch, doubt_of
from svtk.system.voices import CalibratedSystem, needed_ratios, ratio_matrix

LEAST_SECONDS = 16.0  # of speech: whole recordings of a shorter enrolment are too few to judge one another by
MAJORITY = 0.6  # the share of the speech that must remain; otherwise nobody can say whose enrolment it is
MOST_PIECES = 6  # of one recording, which bounds what a store keeps of it
GROUPED = 200  # the longest pieces are grouped into voices, and any others are only compared with the main one
# These were chosen on LibriSRE's dev set.
DOUBT, WIDTH = 0.0, 0.8  # the membership is 1 down to the ratio DOUBT, and then falls as a Gaussian of this width
PRUNE = 0.05  # a lower membership is 0
REPORTED = 0.5  # a lower membership sounds like someone else
PARTED = 1.5  # more that two voices of one recording must reach, so that the diarizer's parting of them counts


def _shares(labels: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(V, N): each of N items' share of the seconds of its group."""
    own = (labels == np.arange(labels.max() + 1)[:, None]) * seconds
    return own / own.sum(1, keepdims=True)


def main_voice_ratios(system: CalibratedSystem, pieces: Sequence[Recording], strict: bool = False) -> np.ndarray:
    """(N,) ratios of each piece's voice against the voice with the most speech, whose own pieces get infinity.

    The pieces come longest first. Voices are built from the bottom up, since a model of all the other pieces would
    hold an intruder's other turns, and vouch for each of them. With `strict`, the ratio of two pieces of one recording
    is lowered by what they must reach to be one voice.
    """
    grouped, rest = pieces[:GROUPED], pieces[GROUPED:]
    seconds, tests = np.array([piece.seconds for piece in grouped]), system.tests(grouped)
    digests, labels = np.array([piece.digest for piece in grouped]), np.arange(len(grouped))
    lowered = (needed_ratios(system, seconds) + PARTED) * (digests == digests[:, None]) * strict
    while True:
        models = system.models([list(compress(grouped, labels == label)) for label in range(labels.max() + 1)])
        shares, totals = _shares(labels, seconds), np.bincount(labels, seconds)
        ratios = (ratio_matrix(system, models, tests) - shares @ lowered) @ shares.T
        ratios = (ratios + ratios.T) / 2
        if (merged := cut_tree(average_linkage(ratios.copy(), totals), DOUBT)).max() == labels.max():
            break
        labels = merged[labels]
    main = totals.argmax()
    found = [np.where(labels == main, np.inf, ratios[main, labels])]
    for start in range(0, len(rest), GROUPED):
        found.append(ratio_matrix(system, models[[main]], system.tests(rest[start : start + GROUPED]))[0])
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


def main_stretches(recordings: Sequence[Recording], others: Sequence[Stretch]) -> tuple[Stretch, ...]:
    """The stretches of an enrolment that are not among the `others` that `weigh` listed."""
    listed = {(each.recording, each.start) for each in others}
    every = (
        Stretch(number, round(start, 2), round(end, 2), 1.0)
        for number, recording in enumerate(recordings, 1)
        for start, end in sorted(span for piece in recording.pieces or [recording] for span in piece.spans.tolist())
    )
    return tuple(each for each in every if (each.recording, each.start) not in listed)


def weigh(system: CalibratedSystem, recordings: Sequence[Recording]) -> tuple[list[Recording], tuple[Stretch, ...]]:
    """What one speaker's model is to be made of, and the stretches that sound like someone else.

    The order of the recordings changes only the numbers that the stretches call them by.
    """
    if not any(recording.weighed for recording in recordings):
        return list(recordings), ()
    parted = system.separates and any(recording.pieces for recording in recordings)
    enough = sum(recording.seconds for recording in recordings) > LEAST_SECONDS
    if not parted and not (enough and len(_pieces(recordings)[1]) > 1):
        return [recordings[number] for number in _in_order(recordings)], ()
    kept, others = _weighed(system, recordings, strict=parted)
    # A doubt costs the speaker their accept, so it needs ratios that speak for two voices, not only weakly for one.
    if doubt_of(main_stretches(recordings, others), others) is not Doubt.NONE and parted:
        return _weighed(system, recordings, strict=False)
    return kept, others


def _weighed(
    system: CalibratedSystem, recordings: Sequence[Recording], strict: bool
) -> tuple[list[Recording], tuple[Stretch, ...]]:
    owners, pieces, seconds = _pieces(recordings)
    found = memberships(main_voice_ratios(system, pieces, strict))
    found[[not recordings[number].weighed for number in owners]] = 1
    weights = found if all(isinstance(each, Scales) for each in system.analysers) else 1.0 * (found >= REPORTED)
    if weights @ seconds < MAJORITY * seconds.sum():
        weights = np.ones(len(pieces))
    kept = []
    for number in _in_order(recordings):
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
