"""Open-set identification: which of N enrolled speakers is this, if any?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svtk.system.store.database import Tables
from svtk.system.system import System
from svtk.system.verdict import Spans, Verdict

SHORT_ROW = 1024  # floats: the longest row of a branch that is scored for every speaker
SHORTLIST = 300  # speakers who get the whole system
FEW_SPEAKERS = 5  # chosen on dev, where with 20 enrolled it keeps strangers under 5% even on a shared channel
MARGIN = math.log(10)  # by which the best ratio must lead another that passes
CLOSEST = 3  # speakers who are listed, whether or not they pass
_AT_ONCE = 64  # whole models in memory


@dataclass(frozen=True)
class SpeakerRatio:
    """An enrolled speaker, and the log-likelihood ratio that a test is theirs."""

    speaker: str
    llr: float


@dataclass(frozen=True)
class IdentifiedVoice:
    """One of the voices of a test."""

    speaker: str | None  # None unless it is identified
    llr: float | None  # of the enrolled speaker who is most like it, less the log of the number of voices
    stretches: Spans  # its seconds, each as (start, end)


@dataclass(frozen=True)
class Identification:
    """What `Store.identify` returns. The figures are those of the enrolled speaker with the highest ratio."""

    speaker: str | None = None  # the name, or None unless the decision is "identified"
    llr: float | None = None  # as from `verify`, for a test of one voice; None with no calibration, or nobody enrolled
    threshold: float | None = None  # what `llr` must reach
    decision: str | None = None  # "identified", "stranger" or "ambiguous"; None if the system gives no decision
    candidates: tuple[str, ...] = ()  # all who pass the threshold, the best first
    test_speech_seconds: float | None = None  # how much speech the test has
    notes: tuple[str, ...] = ()  # sentences that explain the result
    closest: tuple[SpeakerRatio, ...] = ()  # the best three, even if nobody passes; none where there is no decision
    voices: tuple[IdentifiedVoice, ...] = ()  # of the test, in the order in which they are first heard

    def __bool__(self) -> bool:
        """True only if a speaker is named."""
        return self.speaker is not None


def _short_branches(system: System) -> list[int]:
    return [number for number, branch in enumerate(system.branches) if branch.size <= SHORT_ROW]


def sketch_type(system: System) -> np.dtype:
    """The fields of a model that `shortlist` reads."""
    names = ["wide", "cohort", *(f"branch{number}" for number in _short_branches(system))]
    return np.dtype([(name, system.side_type[name]) for name in names])


def sketch(system: System, models: np.ndarray) -> np.ndarray:
    """(K,) models -> (K,) records of `sketch_type`."""
    kind = sketch_type(system)
    return models[list(kind.names or ())].astype(kind)


def shortlist(system: System, sketches: np.ndarray, test: np.ndarray, most: int) -> np.ndarray:
    """The rows of (N,) sketches that are worth the whole system, for a (1,) test.

    In each band the short branches add their standardised scores in turn. Each keeps the best quarter, but at least
    twice `most`, and the last keeps `most`. Speakers whom no short branch can score are all kept.
    """
    wide, chosen = (sketches["wide"] > 0) & (test["wide"] > 0), []
    for band in (False, True):
        rows = np.flatnonzero(wide == band)
        short, total = [n for n in _short_branches(system) if n in system.used(band)], np.zeros(len(rows))
        for number in short if len(rows) > most else ():
            scores = system.branch_scores([number], sketches, test, (rows, np.zeros_like(rows)))[:, 0]
            total += scores / (scores.std() + 1e-12)
            best = np.argsort(-total)[: most if number == short[-1] else max(2 * most, len(rows) // 4)]
            best.sort()  # neighbouring rows are scored in one block
            rows, total = rows[best], total[best]
        chosen.append(rows)
    return np.sort(np.concatenate(chosen))


class Roster:
    """A store's speakers within one transaction, ready to be ranked against tests."""

    def __init__(self, tables: Tables, system: System) -> None:
        self._tables, self._system, rows = tables, system, tables.sketches()
        self.ids = {name: speaker for speaker, name, _ in rows}
        self._names = list(self.ids)
        self._sketches = np.frombuffer(b"".join(row[2] for row in rows), sketch_type(system))

    def rank(self, test: np.ndarray, most: int | None = None, guarded: bool = True) -> tuple[list[str], np.ndarray]:
        """The names and the (K,) ratios of the speakers on a (1,) test's shortlist, the best first."""
        chosen, ratios = shortlist(self._system, self._sketches, test, most or SHORTLIST), np.empty(0)
        for start in range(0, len(chosen), _AT_ONCE):
            part = chosen[start : start + _AT_ONCE]
            models = self._tables.models([self.ids[self._names[row]] for row in part], self._system.side_type)
            pairs = np.arange(len(part)), np.zeros_like(part)
            ratios = np.append(ratios, self._system.compare(models, test, pairs, guarded=guarded).values)
        order = np.argsort(-ratios, kind="stable")
        return [self._names[row] for row in chosen[order]], ratios[order]


def allowance(speakers: int) -> float:
    """What the threshold rises by. A few speakers each have the costs' prior, and more than that share theirs."""
    return math.log(max(1, speakers / FEW_SPEAKERS))


def decide(best: Verdict, names: Sequence[str], ratios: np.ndarray) -> Identification:
    """From the best speaker's verdict, and the names and (K,) ratios of those who were scored, the best first."""
    speaker, decision, notes = None, "stranger" if best.decision else None, best.notes
    passed = names[: max(1, int((ratios >= best.threshold).sum()))] if best else []
    if len(passed) > 1 and ratios[0] - ratios[1] < MARGIN:
        decision = "ambiguous"
        notes += (f"{passed[0]!r} and {passed[1]!r} both pass, and neither is ten times as likely as the other",)
    elif passed:
        speaker, decision = passed[0], "identified"
    closest = tuple(map(SpeakerRatio, names, [best.score, *ratios[1:CLOSEST].tolist()])) if best.decision else ()
    seconds = best.test_speech_seconds
    return Identification(speaker, best.llr, best.threshold, decision, tuple(passed), seconds, notes, closest)


def of_any_voice(found: Sequence[tuple[Identification, Spans]]) -> Identification:
    """A test's result, from each voice's result and seconds. It is that of the best voice, with all candidates."""
    ranked = sorted((each for each, _ in found), key=lambda each: (not each, -(each.llr or 0)))
    candidates = tuple(dict.fromkeys(name for each in ranked for name in each.candidates))
    voices = tuple(IdentifiedVoice(each.speaker, each.llr, spans) for each, spans in found)
    return replace(ranked[0], candidates=candidates, voices=voices)
