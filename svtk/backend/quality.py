"""A calibration that knows each side's seconds of speech, and how much of a score its two channels explain.

1. Logistic regression fuses the branches, with weights that depend on duration, on trials with no shared channel.
2. A forest predicts how far the pair's channel would raise an impostor's fused score.
3. Logistic regression on all trials turns the fused score, that shift and the duration into a log-likelihood ratio.
4. Far below 0 the ratio falls more slowly, since some true speakers sound quite unlike their enrolment.
5. The ratio shrinks towards 0 if a side is unlike any of those trials', and a high one if both are odd alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from svtk.backend.calibration import Calibration, fit_logistic
from svtk.backend.forest import Forest, train_forest
from svtk.backend.oddity import Oddity, train_oddity

PRIOR = 0.3  # of a target: between what Cllr weighs and what a decision does
SCORE_PENALTY, QUALITY_PENALTY = 0.005, 0.1  # a side's qualities also tell dev's few speakers apart
LEAF = 150  # trials in a leaf, or a hundredth of a small set: with fewer, the forest learns dev's own microphones
SHARED_WEIGHT = 1.4  # of the shared-channel trials against all others, since a wrong accept is the worse error
KNEE, LEAST_SLOPE = -3.0, 0.25  # where the ratio starts to fall more slowly, and by how much at most
SLACK = 0.5  # deviations by which a quality may pass its range before the ratio shrinks


class Observed(NamedTuple):
    """What is known of N trials."""

    scores: np.ndarray  # (N, branches)
    likeness: np.ndarray  # (N, C) of the two sides' channels
    known: np.ndarray  # (N, Q) the model's qualities; the first is its log seconds of speech
    unknown: np.ndarray  # (N, Q) the test's

    def take(self, rows: np.ndarray | slice) -> "Observed":
        """Some of the trials."""
        return Observed(*(array[rows] for array in self))

    def duration(self) -> np.ndarray:
        """(N,) h = -log(1 / enrolled + 1 / tested seconds): the variance of a score falls as exp(-h)."""
        return -np.logaddexp(-self.known[:, 0], -self.unknown[:, 0])

    def qualities(self) -> np.ndarray:
        """(N, 2 Q) the smaller and the larger of the two sides' values, so that their order does not matter."""
        return np.hstack([np.minimum(self.known, self.unknown), np.maximum(self.known, self.unknown)])


def _fusion_inputs(seen: Observed, centre: np.ndarray) -> np.ndarray:
    """[s, h, s h, h^2, qualities], with s the scores and the likeness. `centre` is the mean of [s, h]."""
    centred = np.column_stack([seen.scores, seen.likeness, seen.duration()]) - centre
    return np.hstack([centred, centred * centred[:, -1:], seen.qualities()])


def _shift_inputs(seen: Observed) -> np.ndarray:
    return np.column_stack([seen.qualities(), seen.duration(), seen.likeness])


def _growth(seen: Observed) -> np.ndarray:
    """(N,) a channel's shift grows as the root of the duration, up to about 25 s on each side."""
    return np.exp((np.minimum(seen.duration(), 2.5) - 1) / 2)


def _final_inputs(fused: np.ndarray, shift: np.ndarray, h: np.ndarray) -> np.ndarray:
    """`h` is the centred duration. A stored calibration may have weights for only the first so many columns."""
    of_shift = fused * shift, np.minimum(shift, 1), np.maximum(shift - 3, 0)
    return np.column_stack([fused, shift, *of_shift, h, h * fused, h * shift, h * h])


def _tail_inputs(ratios: np.ndarray) -> np.ndarray:
    return np.column_stack([np.maximum(ratios, KNEE), np.minimum(ratios - KNEE, 0)])


@dataclass(frozen=True, eq=False)
class QualityCalibration:
    """The five steps above."""

    centre: np.ndarray
    fusion: Calibration
    shift: Forest
    final: Calibration
    lowest: np.ndarray  # (Q,) the range of the qualities that it was fitted on
    highest: np.ndarray  # (Q,)
    deviations: np.ndarray  # (Q,)
    tail: Calibration | None = None
    oddity: Oddity | None = None

    def apply(self, seen: Observed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(N,) log-likelihood ratios; the factors up to 1 that shrank them; and the quality that was furthest out."""
        sides = np.array([seen.known, seen.unknown])
        inside = sides.clip(self.lowest, self.highest)
        outside = np.abs(sides - inside) / self.deviations
        outside[..., 0] *= sides[..., 0] < self.lowest[0]  # more speech is no reason for doubt
        worst = outside.max(0)
        trust = 1 / (1 + 2 * np.maximum(worst.max(1) - SLACK, 0) ** 2)
        seen = seen._replace(known=inside[0], unknown=inside[1])
        fused = self.fusion.apply(_fusion_inputs(seen, self.centre))
        shift = self.shift.predict(_shift_inputs(seen)).clip(0) * _growth(seen)
        inputs = _final_inputs(fused, shift, seen.duration() - self.centre[-1])
        ratios = self.final.apply(inputs[:, : len(self.final.weights)])
        if self.tail:
            ratios = self.tail.apply(_tail_inputs(ratios))
        strangest = worst.argmax(1)
        if self.oddity:
            alike = self.oddity.trust(ratios * trust, *inside)
            together = ((inside - self.oddity.mean) / self.deviations).prod(0)[:, 1:].argmax(1) + 1
            trust, strangest = trust * alike, np.where(alike < trust, together, strangest)
        return ratios * trust, trust, strangest


def _shifts(fused: np.ndarray, seen: Observed, targets: np.ndarray, channels: np.ndarray) -> np.ndarray:
    """(N,) how far each trial's channel raises an impostor, per unit of `_growth`; 0 if it is not shared.

    An impostor's trial has its own value, since one channel does more harm to some recordings than to others. A true
    speaker's has the mean of its channel's impostors.
    """
    terms, plain = np.vander(seen.duration(), 3), ~targets & (channels < 0)
    raised = fused - terms @ np.linalg.lstsq(terms[plain], fused[plain])[0]
    growth = _growth(seen) * (own := ~targets & (channels >= 0))
    means = np.bincount(channels + 1, raised * growth) / (np.bincount(channels + 1, growth**2) + 1)
    return np.where(own, raised / _growth(seen), means[channels + 1])


def train_quality_calibration(
    seen: Observed, targets: np.ndarray, channels: np.ndarray, unfused: Sequence[int] = ()
) -> QualityCalibration:
    """`channels` (N,) numbers the channel that a trial's two sides share, or is -1.

    The fusion gives no weight to the qualities in the columns `unfused`.
    """
    sides, shared = np.vstack([seen.known, seen.unknown]), channels >= 0
    centre = np.column_stack([seen.scores, seen.likeness, seen.duration()]).mean(0)
    inputs = _fusion_inputs(seen, centre)
    of_qualities = np.where(np.isin(np.arange(sides.shape[1]), unfused), 1e12, QUALITY_PENALTY)
    penalties = np.concatenate([np.full(2 * len(centre), SCORE_PENALTY), of_qualities, of_qualities])
    fusion = fit_logistic(inputs[~shared], targets[~shared], PRIOR, penalties)
    fused = fusion.apply(inputs)

    # The other trials repeat the same sides many times over, so a fifth of them is enough.
    rows = np.flatnonzero(shared | (np.random.default_rng(0).random(len(shared)) < max(0.2, 2000 / len(shared))))
    weights = 1 / np.where(shared[rows], shared.sum(), (~shared[rows]).sum())
    shifts, some = _shifts(fused, seen, targets, channels)[rows], seen.take(rows)
    forest = train_forest(_shift_inputs(some), shifts, weights, leaf=int(np.clip(len(rows) // 100, 20, LEAF)))
    predicted = forest.predict(_shift_inputs(some)).clip(0) * _growth(some)
    inputs = _final_inputs(fused[rows], predicted, some.duration() - centre[-1])
    weights[shared[rows]] *= SHARED_WEIGHT
    final = fit_logistic(inputs, targets[rows], PRIOR, 3e-4, weights)
    tail = fit_logistic(_tail_inputs(final.apply(inputs)), targets[rows], PRIOR, 3e-4, weights)
    # A small dev set must neither reverse the order of low scores, nor sharpen the high ones much.
    tail = replace(tail, weights=tail.weights.clip(LEAST_SLOPE, (1.1, 1.0)))
    lowest, highest = np.percentile(sides, [0.1, 99.9], axis=0)
    oddity = train_oddity(seen.known, seen.unknown)
    return QualityCalibration(centre, fusion, forest, final, lowest, highest, sides.std(0) + 1e-6, tail, oddity)
