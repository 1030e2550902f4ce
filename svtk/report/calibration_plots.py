"""Tippett, ECE and APE plots: how far scores can be read as likelihood ratios."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from svtk.metrics.detection import Costs, Curve
from svtk.report.plots import Pair, add_legend, key_entry, new_axes

_LN10 = np.log(10)
_NO_EVIDENCE = Curve.of(np.zeros(2), np.array([True, False]))  # a ratio of 1 for every trial


def _tippett(axes: Axes, curves: Mapping[str, Curve], costs: Costs) -> list[Line2D]:
    """The share of each class whose ratio is at least x. At x = 0, it shows how often the evidence misleads."""
    handles = []
    for number, (name, curve) in enumerate(curves.items()):
        ratios = np.linspace(min(curve.scores[0], -1), max(curve.scores[-1], 1), 800)
        points, even = np.searchsorted(curve.scores, ratios), curve.point_at(0)
        label = f"{name}: {100 * curve.p_miss[even]:.3g}% of targets below 0,\n"
        label += f" {100 * curve.p_fa[even]:.3g}% of nontargets above"
        handles += axes.plot(ratios / _LN10, 100 * (1 - curve.p_miss[points]), color=f"C{number % 10}", label=label)
        axes.plot(ratios / _LN10, 100 * curve.p_fa[points], "--", color=f"C{number % 10}")
    axes.axvline(0, color="0.5", linewidth=0.8)
    threshold = axes.axvline(costs.thresholds()[0] / _LN10, color="0.4", linestyle=":", label="the costs' threshold")
    axes.set(xlabel="Log10 likelihood ratio", ylabel="Trials with at least this ratio (%)")
    return [*handles, key_entry("targets"), key_entry("nontargets", linestyle="--"), threshold]


def _by_prior(axes: Axes, curves: Mapping[str, Curve], kind: str) -> list[Line2D]:
    """A loss at each prior: as the scores are, after their best calibration, and from the prior alone."""
    log_odds = np.linspace(-3, 3, 61) * _LN10 if kind == "ece" else np.linspace(-7, 7, 281)
    places = log_odds / _LN10 if kind == "ece" else log_odds  # each as its authors draw it

    def losses(curve: Curve) -> np.ndarray:
        return np.array(list(map(curve.cross_entropy if kind == "ece" else curve.bayes_error, log_odds)))

    reference, handles = losses(_NO_EVIDENCE), []
    unit = reference if kind == "nbe" else 1
    highest = 0.0
    for number, (name, curve) in enumerate(curves.items()):
        best, own = curve.best_calibrated(), losses(curve) / unit
        label = f"{name}: Cllr {curve.cllr():.3f}, minCllr {best.cllr():.3f}"
        handles += axes.plot(places, own, color=f"C{number % 10}", label=label)
        axes.plot(places, losses(best) / unit, "--", color=f"C{number % 10}")
        highest = max(highest, own.max())
    prior_alone = axes.plot(places, reference / unit, ":", color="0.4", label="the prior alone")
    label, top = {
        "ece": ("Empirical cross-entropy (bits)", 1.05 * max(highest, 1)),
        "ape": ("Error rate", 1.25 * highest or 0.5),
        "nbe": ("Normalised cost", 1.25),
    }[kind]
    axes.set(xlabel=f"Prior {'log10' if kind == 'ece' else 'log'} odds of a target", ylabel=label)
    axes.set(xlim=places[[0, -1]], ylim=(0, top))
    return [*handles, key_entry("after the best calibration", linestyle="--"), *prior_alone]


def calibration(
    curves: Mapping[str, Curve], kinds: Sequence[str], costs: Costs, title: str = "", size: Pair | None = None
) -> Figure:
    """Plots of natural-log likelihood ratios, side by side. A kind is tippett, ece, ape or nbe, a normalised APE."""
    figure, panels = new_axes(title, size or (4.2 * len(kinds), 4 + 0.3 * len(curves)), len(kinds))
    for axes, kind in zip(panels, kinds, strict=True):
        handles = _tippett(axes, curves, costs) if kind == "tippett" else _by_prior(axes, curves, kind)
        add_legend(axes, handles, loc="lower left", bbox_to_anchor=(0, 1), frameon=False, borderaxespad=0)
    return figure
