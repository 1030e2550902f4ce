"""All the figures of one system on one set of trials, and the difference between two systems."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from svtk.errors import InputError
from svtk.metrics.bootstrap import Speakers, interval, resample
from svtk.metrics.detection import Costs, Curve
from svtk.trials import Trials

RESAMPLED = ("eer_percent", "min_dcf_raw")  # the columns of bootstrap.resample


def summarise(
    scores: np.ndarray,
    targets: np.ndarray,
    costs: Costs,
    draws: np.ndarray | None = None,
    *,
    false_accept_rates: Sequence[float] = (),
) -> dict[str, Any]:
    curve = Curve.of(scores, targets)
    figures: dict[str, Any] = {
        "eer_percent": 100 * curve.eer(),
        "eer_threshold": curve.eer_threshold(),
        "hull_eer_percent": 100 * curve.convex_hull().eer(),
        "min_dcf": curve.min_dcf(costs),
        "min_dcf_raw": curve.min_dcf(costs, normalised=False),
        "min_dcf_threshold": curve.threshold(curve.best_points(costs)[0]),
        "act_dcf": curve.actual_dcf(costs),
        "act_dcf_raw": curve.actual_dcf(costs, normalised=False),
        "threshold": costs.thresholds()[0],
        "cllr": curve.cllr(),
        "min_cllr": curve.min_cllr(),
        "targets": int(targets.sum()),
        "nontargets": int((~targets).sum()),
    }
    for point in map(curve.point_within, false_accept_rates):
        found = {"threshold": curve.threshold(point), "miss_percent": float(100 * curve.p_miss[point])}
        figures.setdefault("at_false_accept_rates", []).append(found)
    if draws is not None:
        figures |= {f"{name}_interval": interval(column) for name, column in zip(RESAMPLED, draws.T, strict=True)}
    return figures


def summarise_subset(
    trials: Trials, scores: np.ndarray, targets: np.ndarray, mask: np.ndarray, costs: Costs, bootstrap: int, seed: int
) -> tuple[dict[str, Any], np.ndarray | None]:
    """Figures and bootstrap draws for part of the trials: only counts if it has one class, no draws if few speakers."""
    scores, targets, draws = scores[mask], targets[mask], None
    if targets.all() or not targets.any():
        return {"targets": int(targets.sum()), "nontargets": int((~targets).sum())}, None
    if bootstrap:
        with suppress(InputError):
            draws = resample(scores, targets, Speakers.from_key(trials.subset(mask), targets), costs, bootstrap, seed)
    return summarise(scores, targets, costs, draws), draws


def difference(first: dict[str, Any], second: dict[str, Any], paired_draws: np.ndarray) -> dict[str, Any]:
    """First minus second. `paired_draws` is the same difference, draw by draw; it is clear if its interval omits 0."""
    result: dict[str, Any] = {}
    for name, column in zip(RESAMPLED, paired_draws.T, strict=True):
        low, high = interval(column)
        result |= {
            name: first[name] - second[name],
            f"{name}_interval": [low, high],
            f"{name}_clear": low > 0 or high < 0,
        }
    return result
