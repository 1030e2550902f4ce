"""The results of trials."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from svtk.errors import InputError
from svtk.metrics.detection import PRESETS, Costs

# A finding is read as a statement about people, so it needs evidence whatever the costs. `same` also needs an accept.
SAME = math.log(9.9)  # the default threshold
DIFFERENT = -math.log(100)  # further from 0, since a cold or another telephone lowers a true speaker's ratio
LONGEST_GREETING = 15.0  # seconds
SHORT_GREETING = 5.0  # seconds: one so short can pass unnoticed in an enrolment

Spans = tuple[tuple[float, float], ...]  # the seconds at which stretches of one recording start and end


@dataclass(frozen=True)
class Stretch:
    """Seconds of an enrolment that sound like someone else."""

    recording: int  # counted from 1, in the order that the speaker's recordings were given
    start: float  # seconds from the start of that recording
    end: float  # where it ends, in the same seconds
    weight: float  # how much it counts in the model: under 0.5, or 1 if no voice has most of the speech
    file: str | None = field(default=None, compare=False)  # the recording's name, or None if it is in a store


def with_files(stretches: Sequence[Stretch], files: Mapping[int, str]) -> tuple[Stretch, ...]:
    """The stretches, with the names of those recordings whose numbers are in `files`."""
    return tuple(replace(each, file=files.get(each.recording)) for each in stretches)


def other_voice_notes(stretches: Sequence[Stretch]) -> list[str]:
    """What was done about these stretches, in a sentence, or nothing if there are none."""
    if not stretches:
        return []
    seconds = sum(each.end - each.start for each in stretches)
    if any(each.weight == 1 for each in stretches):
        return [f"{seconds:.1f} s of the enrolment sound like someone else, but no voice has most of it, so all counts"]
    return [f"{seconds:.1f} s of the enrolment sound like someone else, and count for little or nothing"]


class Doubt(IntEnum):
    """Whether it is unclear which voice of an enrolment is meant. The wrong one may be a greeting or an interviewer."""

    NONE = 0
    OPENING = 1  # the main voice is heard only at the start, and then gives way to another
    CONVERSATION = 2  # voices share a recording, and none has most of the speech


def doubt_of(main: Sequence[Stretch], others: Sequence[Stretch]) -> Doubt:
    """From the stretches of an enrolment's main voice, and those that sound like someone else."""
    firsts = {each.recording: each.start for each in reversed(others)}
    if others and others[0].weight == 1 and any(each.recording in firsts for each in main):
        return Doubt.CONVERSATION
    opens = all(each.end <= firsts.get(each.recording, 0) and each.end - each.start < LONGEST_GREETING for each in main)
    return Doubt.OPENING if main and opens else Doubt.NONE


def in_doubt(doubts: np.ndarray | Doubt, voices: np.ndarray | int) -> np.ndarray:
    """Whether trials must not be accepted, from their enrolments' doubts and the numbers of their tests' voices."""
    return np.asarray(doubts >= np.where(voices > 1, Doubt.OPENING, Doubt.CONVERSATION))


def may_keep_greeting(others: Sequence[Stretch]) -> bool:
    """Whether a model may hold a greeting: of the stretches that sound like someone else, none was left out."""
    return all(each.weight == 1 for each in others)


def may_be_greetings(voices: Sequence[Spans]) -> np.ndarray:
    """The (V,) mask of a test's voices that are heard only as its speech begins, before another voice."""
    start = min((own[0][0] for own in voices if own), default=0.0)  # a call may ring first
    return np.array([len(voices) > 1 and bool(own) and own[-1][1] <= start + SHORT_GREETING for own in voices])


def held_below_zero(ratios: np.ndarray) -> np.ndarray:
    """log(sigmoid(ratios)), which accepts nobody but keeps the order of the trials."""
    return -np.logaddexp(0, -ratios)


def as_spans(seconds: np.ndarray) -> Spans:
    """(K, 2) starts and ends, to the hundredth of a second."""
    return tuple((round(start, 2), round(end, 2)) for start, end in seconds.tolist())


class Comparison(NamedTuple):
    """What `System.compare` returns: (N,) arrays over trials."""

    values: np.ndarray  # log-likelihood ratios, or with no calibration the mean of the branches' scores
    outside: np.ndarray  # whether the pair is unlike all that the calibration knows; its ratio is then negative
    wide: np.ndarray  # whether the whole band was used


@dataclass(frozen=True)
class Verdict:
    """What `System.verify` returns. A system with no calibration gives a score, and no ratio or decision."""

    finding: str | None  # "same", "different" or "inconclusive"; None where there is no decision
    score: float  # `llr`, or with no calibration the mean of the branches' scores
    llr: float | None  # natural log of p(audio | same speaker) / p(audio | different speakers)
    threshold: float | None  # the lowest LLR that is accepted; None where there is no decision
    decision: str | None  # "accept" or "reject"; None if the system is uncalibrated or synthetic
    enroll_speech_seconds: float  # the enrolment's speech, with each second counted by its weight
    test_speech_seconds: float  # how much of the test's speech was compared
    sample_rate: int  # twice the top of the band that was compared, in Hz
    notes: tuple[str, ...]  # why the finding is inconclusive, why there is no decision, or what the enrolment holds
    other_voices: tuple[Stretch, ...] = ()  # the stretches of the enrolment that sound like someone else
    test_voices: int = 1  # how many people speak in the test; with several, the ratio is that any is the speaker
    test_stretches: Spans = ()  # the seconds of the test's best-matching voice, each as (start, end)

    def __bool__(self) -> bool:
        """True only for an accept, so that `if system.verify(...)` lets nobody in by mistake."""
        return self.decision == "accept"


def finding_of(llr: float, accepted: bool, outside: bool) -> str:
    """What a ratio says in plain words. It says nothing of a pair that lies outside the calibration."""
    if accepted and llr >= SAME:
        return "same"
    return "different" if llr <= DIFFERENT and not (outside or accepted) else "inconclusive"


def threshold_for(costs: str | Costs, threshold: float | None = None) -> float:
    """`threshold` if it is given, or else the ratio from which accepting costs less than rejecting."""
    if threshold is not None:
        if not math.isfinite(threshold):
            raise InputError(f"expected a finite threshold, found {threshold}")
        return float(threshold)
    if isinstance(costs, str) and costs not in PRESETS:
        raise InputError(f"expected costs among {', '.join(PRESETS)}, found {costs!r}")
    thresholds = (PRESETS[costs] if isinstance(costs, str) else costs).thresholds()
    if len(thresholds) > 1:
        raise InputError("expected one prior for a decision, found costs with several")
    return thresholds[0]
