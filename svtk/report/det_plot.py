"""DET plots: misses against false alarms, on axes where Gaussian scores give a straight line."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from scipy.special import ndtr, ndtri

from svtk.metrics.detection import Costs, Curve
from svtk.report.plots import Pair, add_legend, key_entry, new_axes

# In percent. Where there is no room for all, the earlier ones are kept.
_TICKS = (1, 10, 0.1, 0.01, 0.001, 0.0001, 40, 80, 95, 99, 5, 20, 2, 0.5, 0.2, 60, 90, 0.05, 0.02, 30, 3, 15)
_ROUND_LIMITS = np.array([0.001, 0.01, 0.1, 60, 80, 95])
BAND_RATES = ndtr(np.linspace(-4.8, 3.1, 400))  # the false-alarm rates at which a band is given


def _probit(rates: np.ndarray | Sequence[float] | float) -> np.ndarray:
    return ndtri(np.clip(rates, 1e-9, 1 - 1e-9))


def _limits_around(rates: list[float]) -> Pair:
    """Round limits in percent, at least 0.1 to 60, that show each of the rates."""
    inside = [100 * rate for rate in rates if 0 < rate < 1]
    low = _ROUND_LIMITS[max(min([0.1, *inside]), _ROUND_LIMITS[0]) >= _ROUND_LIMITS][-1]
    return low, _ROUND_LIMITS[min(1.1 * max([50, *inside]), _ROUND_LIMITS[-1]) <= _ROUND_LIMITS][0]


def _scale(axis: Axis, limits: Pair, inches: float) -> Pair:
    """Give an axis its ends as ticks, and the round percentages that fit between. Returns the ends' probits."""
    low, high = _probit(np.divide(limits, 100))
    character = 0.65 * float(axis.label.get_fontsize()) / 72 * (high - low) / inches  # its width, in probits
    places: dict[str, float] = {}
    for tick in (*limits, *_TICKS):
        label, place = f"{tick:g}", float(_probit(tick / 100))
        gaps = (abs(place - other) / character - (len(label) + len(text)) / 2 for text, other in places.items())
        if limits[0] <= tick <= limits[1] and min(gaps, default=2) > 1.2:
            places[label] = place
    axis.set_ticks(list(places.values()), list(places))
    return low, high


def det(
    curves: Mapping[str, Curve], costs: Costs, title: str = "", *, size: Pair | None = None,
    limits: Pair | None = None, miss_limits: Pair | None = None, bands: Sequence[np.ndarray] = (),
) -> Figure:  # fmt: skip
    """Each system's curve, with its EER and raw minDCF marked and in its label.

    `size` is in inches, and limits are in percent. `bands` has each system's (2, F) miss rates at BAND_RATES.
    """
    width, height = size or (6, 6)
    figure, (axes,) = new_axes(title, (width, height))
    marked, handles = [], []
    for number, (name, curve) in enumerate(curves.items()):
        x, y = _probit(curve.p_fa), _probit(curve.p_miss)
        moved = np.append(True, (np.diff(np.round(x * 400)) != 0) | (np.diff(np.round(y * 400)) != 0))
        eer, best, colour = curve.eer(), curve.best_points(costs), f"C{number % 10}"
        label = f"{name}: {100 * eer:.2f}%, {curve.min_dcf(costs, normalised=False):.4f}"
        handles += axes.plot(x[moved], y[moved], ("-", "--", "-.")[number % 3], color=colour, label=label)
        axes.plot(_probit(eer), _probit(eer), "o", color=colour, markeredgecolor="white", zorder=3)
        axes.plot(x[best], y[best], "s", color=colour, markeredgecolor="white", zorder=3)
        if bands:
            # Below one false alarm, the trials say nothing of a rate.
            known = curve.p_fa[curve.p_fa > 0].min() <= BAND_RATES
            low, high = _probit(bands[number][:, known])
            axes.fill_between(_probit(BAND_RATES[known]), low, high, color=colour, alpha=0.18, linewidth=0)
        marked += [eer, *curve.p_fa[best], *curve.p_miss[best]]
    limits = limits or _limits_around(marked)
    axes.set(xlabel="False alarms (%)", ylabel="Misses (%)")
    axes.set(xlim=_scale(axes.xaxis, limits, width - 0.7), ylim=_scale(axes.yaxis, miss_limits or limits, height - 0.7))
    axes.plot([-6, 6], [-6, 6], color="0.8", linewidth=0.8, zorder=1)
    handles += [key_entry("EER", marker="o", linestyle=""), key_entry("raw minDCF", marker="s", linestyle="")]
    handles += [key_entry("95% interval", linewidth=6, alpha=0.3, solid_capstyle="butt")] if bands else []
    room_above = _probit([curve.eer() for curve in curves.values()]).mean() < np.mean(axes.axis())
    add_legend(axes, handles, loc="upper right" if room_above else "lower left")
    return figure
