"""All the figures of one system on one set of trials, and the difference between two systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svtk.metrics.bootstrap import MIN_SPEAKERS, interval, resample, target_speakers
from svtk.metrics.detection import Costs, Curve
from svtk.metrics.partitions import equal_weights
from svtk.metrics.speakers import Speakers

RESAMPLED = ("eer_percent", "min_dcf_raw")  # the first columns of bootstrap.resample
Figures = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Truth:
    """What is known of N trials: the target mask, and perhaps their speakers and NIST's partitions."""

    targets: np.ndarray
    speakers: Speakers | None = None
    partitions: np.ndarray | None = None  # -1 for a trial that does not count

    def counted(self, scores: np.ndarray, mask: np.ndarray | None = None) -> tuple[np.ndarray, "Truth"]:
        """The scores and the truth of those trials in the mask that count."""
        if self.partitions is not None:
            mask = (self.partitions >= 0) & (True if mask is None else mask)
        if mask is None:
            return scores, self
        partitions = None if self.partitions is None else self.partitions[mask]
        return scores[mask], Truth(
            self.targets[mask], self.speakers.subset(mask) if self.speakers else None, partitions
        )

    def weights(self) -> np.ndarray | None:
        """Of trials that all count; None if they count alike."""
        return None if self.partitions is None else equal_weights(self.partitions, self.targets)

    def curve(self, scores: np.ndarray) -> Curve:
        """The error rates of (N,) scores."""
        scores, truth = self.counted(scores)
        return Curve.of(scores, truth.targets, truth.weights())


def _counts(targets: np.ndarray) -> Figures:
    return {"targets": int(targets.sum()), "nontargets": int((~targets).sum())}


def _intervals(draws: np.ndarray, names: Sequence[str] = RESAMPLED) -> Figures:
    return {f"{name}_interval": interval(column) for name, column in zip(names, draws.T, strict=False)}


def summarise(
    scores: np.ndarray,
    targets: np.ndarray,
    costs: Costs,
    draws: np.ndarray | None = None,
    *,
    weights: np.ndarray | None = None,
    false_accept_rates: Sequence[float] = (),
) -> Figures:
    """The figures of (N,) scores, as in docs/reference/metrics.md. `draws` are from `bootstrap.resample`."""
    curve = Curve.of(scores, targets, weights)
    hull = curve.convex_hull()
    figures: Figures = {
        "eer_percent": 100 * curve.eer(),
        "eer_threshold": curve.eer_threshold(),
        "hull_eer_percent": 100 * hull.eer(),
        "min_dcf": curve.cost(costs, best := curve.best_points(costs)),
        "min_dcf_raw": curve.cost(costs, best, normalised=False),
        "min_dcf_threshold": curve.threshold(best[0]),
        "act_dcf": curve.actual_dcf(costs),
        "act_dcf_raw": curve.actual_dcf(costs, normalised=False),
        "threshold": costs.thresholds()[0],
        "cllr": curve.cllr(),
        "min_cllr": hull.min_cllr(),
        **_counts(targets),
    }
    if false_accept_rates:
        figures["at_false_accept_rates"] = [
            {
                "false_accept_rate": rate,
                "threshold": curve.threshold(point := curve.point_within(rate)),
                "miss_percent": float(100 * curve.p_miss[point]),
                "false_accept_percent": float(100 * curve.p_fa[point]),
            }
            for rate in false_accept_rates
        ]
    return figures if draws is None else figures | _intervals(draws)


def assess(
    scores: np.ndarray,
    truth: Truth,
    costs: Costs,
    mask: np.ndarray | None = None,
    *,
    bootstrap: int = 0,
    seed: int = 0,
    false_accept_rates: Sequence[float] = (),
) -> tuple[Figures, np.ndarray | None]:
    """The figures of the trials in the mask, with intervals, and the (bootstrap, 2) draws of RESAMPLED behind those.

    Trials of one class give only counts, and those with few or unknown speakers give no intervals.
    """
    scores, truth = truth.counted(scores, mask)
    targets, speakers, weights = truth.targets, truth.speakers, truth.weights()
    if targets.all() or not targets.any():
        return _counts(targets), None
    figures = summarise(scores, targets, costs, weights=weights, false_accept_rates=false_accept_rates)
    if not bootstrap or speakers is None or target_speakers(speakers, targets) < MIN_SPEAKERS:
        return figures, None
    points = figures.get("at_false_accept_rates", [])
    thresholds = [point["threshold"] for point in points]
    draws = resample(scores, targets, speakers, costs, bootstrap, seed, weights=weights, thresholds=thresholds)
    for number, point in enumerate(points, 1):
        point |= _intervals(draws[:, 2 * number :], ("miss_percent", "false_accept_percent"))
    return figures | _intervals(draws) | {"speakers": speakers.count}, draws[:, :2]


def difference(first: Figures, second: Figures, paired_draws: np.ndarray) -> Figures:
    """First minus second. `paired_draws` is the same difference, draw by draw; it is clear if its interval omits 0."""
    result: Figures = {}
    for name, column in zip(RESAMPLED, paired_draws.T, strict=True):
        low, high = interval(column)
        result |= {
            name: first[name] - second[name],
            f"{name}_interval": [low, high],
            f"{name}_clear": low > 0 or high < 0,
        }
    return result
