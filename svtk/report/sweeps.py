"""A sweep's table and plot."""

import json
import os
from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

from svtk.io.files import all_or_nothing
from svtk.io.text import write_lines
from svtk.jobs.points import spelt
from svtk.metrics.summary import RESAMPLED
from svtk.report import plots
from svtk.report.export import write_table_files
from svtk.report.text import MISSING, NAMES, Estimate, Grid, grid_lines, with_interval
from svtk.stages.jobs.sweeps import SweepResult


def _setting(value: str) -> str:
    """A plain number stays a number in a spreadsheet, even if it starts with a minus sign."""
    return Estimate(float(value), "g") if value.startswith("-") and value[1:].replace(".", "", 1).isdigit() else value


def sweep_grid(result: SweepResult) -> Grid:
    """A row for each point on dev, and one for the best on eval."""
    measure = NAMES[result.measure].removesuffix(" %")
    rows = [[*result.swept, "set", *(NAMES[name] for name in RESAMPLED), f"{measure} - best"]]
    listed = [
        (point, "dev, best" if number == result.best else "dev", figures, with_interval(gap, result.measure))
        for number, (point, figures, gap) in enumerate(zip(result.points, result.dev, result.gaps, strict=True))
    ]
    listed += [(result.points[result.best], "eval", result.eval, MISSING)] if result.eval else []
    for point, where, figures, gap in listed:
        values = (_setting(point[name]) for name in result.swept)
        rows.append([*values, where, *(with_interval(figures, name) for name in RESAMPLED), gap])
    note = (
        f"The lowest {measure} on dev is at {spelt(result.points[result.best])}. That choice flatters its dev figures"
    )
    note += ", so report those on eval." if result.eval else f". Eval has no key; its scores are {result.eval_scores}."
    if any(result.gaps):
        note += " Brackets are 95% intervals over speakers, and * marks a point that is clearly worse than the best."
    return Grid(f"Sweep of {result.system}", note, rows)


def _places(values: list[str]) -> tuple[np.ndarray, str]:
    """Where a setting's values lie on an axis, and its scale: numbers that grow by factors get a logarithmic one."""
    try:
        numbers = np.array(values, float)
    except ValueError:
        return np.arange(len(values)), "linear"
    rising = np.sort(numbers)
    if not np.isfinite(numbers).all():
        return np.arange(len(values)), "linear"
    by_factors = rising[0] > 0 and np.diff(np.log(rising)).min() / np.ptp(np.log(rising)) > 1.01 * (
        np.diff(rising).min() / np.ptp(rising)
    )
    return numbers, "log" if by_factors else "linear"


def sweep_plot(result: SweepResult) -> Figure:
    """The measure against the setting with the most values, with a line for each combination of the others."""
    across = max(result.swept, key=lambda name: len(result.swept[name]))
    values, measure = result.swept[across], result.measure
    places, scale = _places(values)
    lines = defaultdict(list)
    for point, figures in zip(result.points, result.dev, strict=True):
        others = spelt({name: point[name] for name in result.swept if name != across}, ", ")
        interval = figures.get(f"{measure}_interval", [figures[measure]] * 2)
        lines[others].append([places[values.index(point[across])], figures[measure], *interval])
    figure, (axes,) = plots.new_axes(result.system, (6, 4.4))
    handles = []
    for number, (others, rows) in enumerate(lines.items()):
        x, y, low, high = np.array(sorted(rows)).T
        style = {"color": f"C{number % 10}", "marker": "os^Dv"[number % 5]}
        handles += axes.plot(x, y, label=f"dev, {others}" if others else "dev", **style)  # type: ignore[arg-type]
        axes.fill_between(x, low, high, color=style["color"], alpha=0.12, linewidth=0)
    at = places[values.index(result.points[result.best][across])]
    handles += axes.plot(
        at, result.dev[result.best][measure], "ko", markersize=12, fillstyle="none", label="best on dev"
    )
    if result.eval:
        handles += axes.plot(at, result.eval[measure], "k*", markersize=11, label="that point on eval")
        axes.plot([at, at], result.eval.get(f"{measure}_interval", [np.nan] * 2), "k_-", linewidth=0.8)
    handles += [plots.key_entry("95% interval", linewidth=6, alpha=0.3)] if any(result.gaps) else []
    axes.set(xscale=scale, xlabel=across, ylabel=NAMES[measure])
    axes.minorticks_off()
    axes.set_xticks(places, values, parse_math=False)
    plots.add_legend(axes, handles, loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, frameon=False)
    return figure


@all_or_nothing()
def write_sweep(result: SweepResult, folder: str) -> list[str]:
    """Write sweep.txt, .csv, .tex, .json, .png and .pdf into the folder, and return the table's lines."""
    stem, grid = os.path.join(folder, "sweep"), sweep_grid(result)
    points = [
        {"settings": point, "scores": path, "dev": figures} | ({"minus_best": gap} if gap else {})
        for point, path, figures, gap in zip(result.points, result.scores, result.dev, result.gaps, strict=True)
    ]
    best = {"settings": result.points[result.best], "scores": result.eval_scores, "eval": result.eval}
    facts = {"system": result.system, "chosen_by": result.measure, "best": best, "points": points}
    write_lines(f"{stem}.json", [json.dumps(facts, indent=1)])
    write_lines(f"{stem}.txt", lines := grid_lines(grid))
    write_table_files(stem, grid)
    plots.save(sweep_plot(result), [f"{stem}.png", f"{stem}.pdf"])
    return lines
