"""The diarization error rate (DER) and the Jaccard error rate (JER) of who speaks when."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Speech = Sequence[tuple[float, float, str]]  # one recording's turns: the start and end in seconds, and the speaker


class DiarizationErrors(NamedTuple):
    """Sums that add up over recordings. The first four are seconds, in which two people at once count twice."""

    speech: float  # in the reference
    missed: float
    false_alarm: float
    confused: float
    jaccard: float  # the sum of the reference speakers' 1 - intersection / union
    speakers: int  # in the reference

    def percentages(self) -> dict[str, float | None]:
        """DER and its three parts, as shares of the reference's speech, and JER. They are None without any."""
        parts = {"missed": self.missed, "false_alarm": self.false_alarm, "confused": self.confused}
        seconds = {"der": sum(parts.values())} | parts
        shares = {f"{name}_percent": 100 * own / self.speech if self.speech else None for name, own in seconds.items()}
        return shares | {"jer_percent": 100 * self.jaccard / self.speakers if self.speakers else None}


def _covered(spans: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The (T,) mask of the times that lie in any of the (K, 2) spans."""
    return np.sort(spans[:, 0]).searchsorted(times) > np.sort(spans[:, 1]).searchsorted(times)


def _spans(turns: Sequence[tuple]) -> np.ndarray:
    return np.array([turn[:2] for turn in turns], float).reshape(-1, 2)


def _speaking(turns: Speech, times: np.ndarray) -> np.ndarray:
    """(speakers, T): who speaks at each time."""
    spans, (names, owners) = _spans(turns), np.unique([turn[2] for turn in turns], return_inverse=True)
    rows = [_covered(spans[owners == number], times) for number in range(len(names))]
    return np.array(rows, bool).reshape(len(names), len(times))


def diarization_errors(
    reference: Speech,
    found: Speech,
    collar: float = 0.0,
    skip_overlap: bool = False,
    regions: Sequence[tuple[float, float]] | None = None,
) -> DiarizationErrors:
    """Compare one recording's turns, after pairing the speakers so that they share the most time.

    Nothing is scored outside `regions`, or within `collar` seconds on either side of a reference turn's start or end.
    With `skip_overlap`, nor is the time in which two reference speakers talk. Where R people speak and F are found, of
    whom C are paired rightly, max(R - F, 0) are missed, max(F - R, 0) are false alarms, and min(R, F) - C are confused.
    """
    from scipy.optimize import linear_sum_assignment

    collars, scored = _spans(reference).reshape(-1, 1) + np.array([-collar, collar]), _spans(regions or ())
    edges = np.unique(np.round(np.vstack([_spans(reference), _spans(found), collars, scored]), 6))
    times = (edges[1:] + edges[:-1]) / 2
    truth, guess = _speaking(reference, times), _speaking(found, times)
    counted = ~_covered(collars, times) & (regions is None or _covered(scored, times))
    seconds = np.diff(edges) * (counted & (truth.sum(0) < 2) if skip_overlap else counted)
    truth = truth[truth @ seconds > 0]
    shared = (truth * seconds) @ guess.T
    rows, columns = linear_sum_assignment(shared, maximize=True)
    right, true_count, found_count = shared[rows, columns], truth.sum(0), guess.sum(0)
    unions = truth[rows] @ seconds + guess[columns] @ seconds - right
    return DiarizationErrors(
        speech=float(true_count @ seconds),
        missed=float((true_count - found_count).clip(0) @ seconds),
        false_alarm=float((found_count - true_count).clip(0) @ seconds),
        confused=max(0.0, float(np.minimum(true_count, found_count) @ seconds - right.sum())),
        jaccard=float(len(truth) - (right / unions).sum()),
        speakers=len(truth),
    )
