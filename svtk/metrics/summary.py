"""All the figures of one system on one set of trials, and the difference between two systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svtk.errors import InputError
from svtk.metrics.bootstrap import MIN_SPEAKERS, holm, interval, p_value, resample, target_speakers
from svtk.metrics.detection import Costs, Curve
from svtk.metrics.partitions import equal_weights
from svtk.metrics.speakers import Speakers

RESAMPLED = ("eer_percent", "min_dcf_raw")  # the first columns of bootstrap.resample
ERRORS = ("miss_percent", "false_accept_percent")  # its columns for each threshold
SIGNIFICANCE = 0.05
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


def errors_at(scores: np.ndarray, targets: np.ndarray, threshold: float, weights: np.ndarray | None = None) -> Figures:
    """The misses and false accepts of (N,) scores, as counts and weighted percentages. An absent class has none."""
    wrong, figures = (scores >= threshold) != targets, {"threshold": threshold}
    for rate, count, members in zip(ERRORS, ("misses", "false_accepts"), (targets, ~targets), strict=True):
        if members.any():
            share = np.average(wrong[members], weights=None if weights is None else weights[members])
            figures |= {rate: float(100 * share), count: int(wrong[members].sum())}
    return figures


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
    threshold: float | None = None,
) -> tuple[Figures, np.ndarray | None]:
    """The figures of the trials in the mask, with intervals, and the (bootstrap, 2) draws of RESAMPLED behind those.

    A `threshold` adds its errors as `at_threshold`. Trials of one class give only those and their counts, and trials
    with few or unknown speakers give no intervals.
    """
    scores, truth = truth.counted(scores, mask)
    targets, speakers, weights = truth.targets, truth.speakers, truth.weights()
    fixed = {} if threshold is None else {"at_threshold": errors_at(scores, targets, threshold, weights)}
    if targets.all() or not targets.any():
        return _counts(targets) | fixed, None
    figures = summarise(scores, targets, costs, weights=weights, false_accept_rates=false_accept_rates) | fixed
    if not bootstrap or speakers is None or target_speakers(speakers, targets) < MIN_SPEAKERS:
        return figures, None
    points = [*figures.get("at_false_accept_rates", []), *fixed.values()]
    thresholds = [point["threshold"] for point in points]
    draws = resample(scores, targets, speakers, costs, bootstrap, seed, weights=weights, thresholds=thresholds)
    for number, point in enumerate(points, 1):
        point |= _intervals(draws[:, 2 * number :], ERRORS)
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


def draws_for(systems: int, given: int | None = None) -> int:
    """The draws for comparing this many systems with a baseline: by default 1000, or 200 for each if that is more.

    A corrected p-value is at least 2 * systems / (draws + 1), so with too few draws no difference could be clear.
    """
    if given and given < (fewest := round(2 * systems / SIGNIFICANCE)):
        raise InputError(f"with {systems} systems, no difference could be clear in under {fewest} draws")
    return max(1000, 200 * systems) if given is None else given


def differences(systems: Sequence[tuple[Figures, np.ndarray]], baseline: tuple[Figures, np.ndarray]) -> list[Figures]:
    """Each system's `difference` from the baseline, with p-values. Each is given as its figures and its draws.

    For each of RESAMPLED, the p-values are corrected for the number of systems, and a difference is clear if its
    corrected value is under SIGNIFICANCE.
    """
    paired = [draws - baseline[1] for _, draws in systems]
    results = [difference(figures, baseline[0], gaps) for (figures, _), gaps in zip(systems, paired, strict=True)]
    for column, name in enumerate(RESAMPLED):
        alone = [p_value(gaps[:, column]) for gaps in paired]
        for result, p, corrected in zip(results, alone, holm(alone), strict=True):
            result |= {f"{name}_p": p, f"{name}_corrected_p": corrected, f"{name}_clear": corrected < SIGNIFICANCE}
    return results
