"""DET curves, score histograms, and calibration and Tippett plots."""

import io
import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import ndtri

from svtk.metrics.detection import Costs, Curve

FORMATS = ("png", "pdf", "svg")
_TICKS = np.array([0.001, 0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40, 60, 80, 95]) / 100


def _axes(title: str, x_label: str, y_label: str, size: tuple[float, float]) -> tuple[Figure, Axes]:
    figure = Figure(size, layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, parse_math=False)  # names are text, never TeX
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(color="0.9")
    axes.set_axisbelow(True)
    return figure, axes


def _probit(rates: np.ndarray | float) -> np.ndarray:
    return ndtri(np.clip(rates, 1e-9, 1 - 1e-9))


def det(curves: dict[str, Curve], costs: Costs, title: str = "") -> Figure:
    """Misses against false alarms on probit axes, with each system's EER and raw minDCF marked and in its label."""
    figure, axes = _axes(title, "False alarms (%)", "Misses (%)", (6, 6))
    marked = []
    for number, (name, curve) in enumerate(curves.items()):
        x, y = _probit(curve.p_fa), _probit(curve.p_miss)
        moved = np.append(True, (np.diff(np.round(x * 400)) != 0) | (np.diff(np.round(y * 400)) != 0))
        eer, best, colour = curve.eer(), curve.best_points(costs), f"C{number % 10}"
        label = f" {name}: {100 * eer:.2f}%, {curve.min_dcf(costs, normalised=False):.4f}"  # a leading _ would hide it
        axes.plot(x[moved], y[moved], ("-", "--", "-.")[number % 3], color=colour, label=label, linewidth=1.5)
        axes.plot(_probit(eer), _probit(eer), "o", color=colour, markeredgecolor="white", zorder=3)
        axes.plot(x[best], y[best], "s", color=colour, markeredgecolor="white", zorder=3)
        marked += [eer, *curve.p_fa[best], *curve.p_miss[best]]
    inside = [rate for rate in marked if 0 < rate < 1]
    low = _TICKS[max(min([0.001, *inside]), _TICKS[0]) >= _TICKS][-1]
    high = _TICKS[min(1.1 * max([0.5, *inside]), _TICKS[-1]) <= _TICKS][0]
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(_probit(_TICKS), [f"{100 * tick:g}" for tick in _TICKS])
    limits = float(_probit(low)), float(_probit(high))
    axes.set(xlim=limits, ylim=limits, aspect="equal")
    axes.axline((0, 0), slope=1, color="0.8", linewidth=0.8, zorder=1)
    keys = [
        Line2D([], [], marker=m, color="0.4", linestyle="", label=t) for m, t in (("o", "EER"), ("s", "raw minDCF"))
    ]
    legend = axes.legend(handles=[*axes.get_legend_handles_labels()[0], *keys], loc="upper right", fontsize=8.5)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def histograms(scores: np.ndarray, targets: np.ndarray, title: str) -> Figure:
    """The densities of the target and the nontarget scores."""
    figure, axes = _axes(title, "Score", "Density", (6, 3.6))
    edges = np.histogram_bin_edges(scores, 70)
    for name, values in (("nontargets", scores[~targets]), ("targets", scores[targets])):
        axes.stairs(np.histogram(values, edges, density=True)[0], edges, fill=True, alpha=0.6, label=name)
    axes.legend()
    return figure


def calibration(curve: Curve, title: str) -> Figure:
    """The normalised Bayes error rate: the gap between the two lines is what miscalibration costs at each prior."""
    figure, axes = _axes(title, "Prior log odds of a target", "Normalised cost", (6, 3.6))
    log_odds, hull = np.linspace(-6, 4, 101), curve.convex_hull()
    points = [Costs(1, 1, (1 / (1 + np.exp(-odds)),)) for odds in log_odds]
    axes.plot(log_odds, [curve.actual_dcf(costs) for costs in points], label="scores read as likelihood ratios")
    axes.plot(log_odds, [hull.min_dcf(costs) for costs in points], "--", label="best threshold")
    axes.axhline(1, color="0.5", linestyle=":", label="ignoring the audio")
    axes.set_ylim(0, 1.25)
    figure.legend(loc="outside lower center", ncols=3, fontsize=8, frameon=False)
    return figure


def tippett(curve: Curve, costs: Costs, title: str) -> Figure:
    """The share of each class whose ratio is at least x. At x = 0, it shows how often the evidence misleads."""
    figure, axes = _axes(title, "Log10 likelihood ratio", "Trials with at least this ratio (%)", (6, 3.6))
    ratios = np.linspace(min(curve.scores[0], -1), max(curve.scores[-1], 1), 800)
    points, even = np.searchsorted(curve.scores, ratios), curve.point_at(0)
    lines = {
        f"nontargets: {100 * curve.p_fa[even]:.2g}% above 0": curve.p_fa[points],
        f"targets: {100 * curve.p_miss[even]:.2g}% below 0": 1 - curve.p_miss[points],
    }
    for label, shares in lines.items():
        axes.plot(ratios / np.log(10), 100 * shares, label=label)
    axes.axvline(0, color="0.5", linewidth=0.8)
    axes.axvline(costs.thresholds()[0] / np.log(10), color="0.5", linestyle=":", label="the costs' threshold")
    figure.legend(loc="outside lower center", ncols=3, fontsize=8, frameon=False)
    return figure


def render(figure: Figure, form: str) -> bytes:
    """The file of a plot, in one of FORMATS. Equal plots are equal files."""
    data = io.BytesIO()
    undated = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
    figure.savefig(data, format=form, dpi=120, metadata=undated[form])
    if form != "svg":
        return data.getvalue()
    # An SVG's ids are random, unless a global setting of matplotlib's is changed.
    ids: dict[bytes, int] = {}
    return re.sub(
        rb"""(?<=["#])[mp][0-9a-f]{10}(?=[")])""", lambda id: b"id%d" % ids.setdefault(id[0], len(ids)), data.getvalue()
    )
