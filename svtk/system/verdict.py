"""The result of one trial."""

import math
from dataclasses import dataclass

from svtk.errors import InputError
from svtk.metrics.detection import PRESETS, Costs


@dataclass(frozen=True)
class Verdict:
    """What `System.verify` returns. A system with no calibration gives a score, and no ratio or decision."""

    score: float  # the ratio, or the mean of the branches' scores
    llr: float | None  # natural log of p(audio | same speaker) / p(audio | different speakers)
    threshold: float | None
    decision: str | None  # "accept" or "reject"
    enroll_speech_seconds: float
    test_speech_seconds: float
    sample_rate: int  # Hz: half of it is the top of the band that was compared
    notes: tuple[str, ...]  # why the ratio was shrunk, or why there is no decision

    def __bool__(self) -> bool:
        """True only for an accept, so that `if system.verify(...)` lets nobody in by mistake."""
        return self.decision == "accept"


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
