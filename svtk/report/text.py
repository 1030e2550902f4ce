"""Figures as text. Each quantity has one name, in every table and plot."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from svtk.metrics.detection import Costs
from svtk.metrics.summary import RESAMPLED, SIGNIFICANCE, Figures

NAMES = {
    "eer_percent": "EER %",
    "min_dcf_raw": "raw minDCF",
    "min_dcf": "minDCF",
    "act_dcf": "actDCF",
    "cllr": "Cllr",
    "min_cllr": "minCllr",
}
GAP_NAMES = {"eer_percent": "EER - baseline", "min_dcf_raw": "raw minDCF - baseline"}
P_NAMES = {"eer_percent": "EER p", "min_dcf_raw": "minDCF p"}
ERROR_NAMES = {"miss_percent": "missed %", "false_accept_percent": "falsely accepted %"}
MISSING = "-"  # a cell with no figure
FEWEST_FALSE_ACCEPTS = 10  # with fewer, a rate is known only to about a factor of two


class Estimate(str):
    """A figure as people read it, which keeps its numbers for a spreadsheet. Any other cell of a table is text."""

    value: float
    interval: Sequence[float] | None
    clear: bool | None  # whether a difference is more than noise, which a * shows; None if it is no difference

    def __new__(
        cls, value: float, form: str, interval: Sequence[float] | None = None, clear: bool | None = None
    ) -> "Estimate":
        """`4.09 [1.96, 6.52] *`, with each number in the format `form`."""
        brackets = f" [{interval[0]:{form}}, {interval[1]:{form}}]" if interval else ""
        cell = super().__new__(cls, f"{value:{form}}{brackets}{' *' if clear else ''}")
        cell.value, cell.interval, cell.clear = value, interval, clear
        return cell


class Grid(NamedTuple):
    """A table for people."""

    title: str
    note: str
    rows: list[list[str]]  # the first is the header
    folded: bool = False  # on the page, until it is clicked


def with_interval(figures: dict[str, Any], name: str) -> str:
    """The Estimate of one of the figures, or MISSING."""
    if name not in figures:
        return MISSING
    form = ".3g" if name == "false_accept_percent" else "z.2f" if name.endswith("percent") else "z.4f"
    return Estimate(figures[name], form, figures.get(f"{name}_interval"), figures.get(f"{name}_clear"))


def align(rows: list[list[str]]) -> list[str]:
    """Lines with the cells in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def grid_lines(grid: Grid) -> list[str]:
    """A table as plain text, under its title and its note."""
    return [grid.title, *filter(None, [grid.note]), *align(grid.rows)]


def evaluation_grids(result: Figures) -> list[Grid]:
    """The table of stages.scores.evaluation.evaluate's figures by group, and that of their errors at its threshold."""
    groups = [("pooled", result), *result.get("by_sex", {}).items(), *result.get("by_condition", {}).items()]
    groups += [("vast", result["vast"])] if "vast" in result else []
    rows = [["trials", *NAMES.values(), "targets", "nontargets"]]
    errors = [["trials", *ERROR_NAMES.values(), "misses", "targets", "false accepts", "nontargets"]]
    for title, figures in groups:
        at = figures | figures.get("at_threshold", {})
        counts = [str(at.get(name, 0)) for name in ("misses", "targets", "false_accepts", "nontargets")]
        rows.append([title, *(with_interval(figures, name) for name in NAMES), *counts[1::2]])
        errors.append([title, *(with_interval(at, name) for name in ERROR_NAMES), *counts])
    grids = [Grid("Error rates and costs", "", rows)]
    if "at_threshold" in result:
        note = f"A rate from under {FEWEST_FALSE_ACCEPTS} errors is rough, and its interval too narrow."
        grids.append(Grid(f"Errors at the threshold {result['at_threshold']['threshold']:.6g}", note, errors))
    return grids


def evaluation_lines(result: Figures, costs: Costs) -> list[str]:
    """What eval-eer-dcf prints, from stages.scores.evaluation.evaluate."""
    figures, *errors = evaluation_grids(result)
    lines = [
        *align(figures.rows),
        f"Costs {costs}. Threshold: {result['min_dcf_threshold']:.6g} for minDCF, "
        f"{result['threshold']:.4g} for actDCF, {result['eer_threshold']:.6g} at the EER.",
    ]
    for point in result.get("at_false_accept_rates", []):
        rate = point["false_accept_rate"]
        misses, accepts = (with_interval(point, name) for name in ("miss_percent", "false_accept_percent"))
        needed = FEWEST_FALSE_ACCEPTS / rate
        lines.append(
            f"For at most {100 * rate:g}% false accepts, threshold {point['threshold']:.6g}: missed % {misses}, "
            f"falsely accepted % {accepts}."
            + (f" It is rough with under {needed:.0f} nontargets." if result["nontargets"] < needed else "")
        )
    if "partitioned_by" in result:
        lines.append(f"Partitions by {', '.join(result['partitioned_by'])} count equally.")
    if "primary_cost" in result:
        lines.append(f"vast is left out of pooled, and has Ptarget 0.05. Primary cost: {result['primary_cost']:.4f}.")
    if "speakers" in result:
        lines.append(f"Intervals are 95%, over {result['speakers']} speakers from {result['speakers_from']}.")
    return lines + [line for grid in errors for line in ("", *grid_lines(grid))]


def comparison_grid(names: Sequence[str], figures: Sequence[Figures], gaps: Sequence[Figures]) -> Grid:
    """The table of stages.scores.evaluation.compare. The baseline is the last of the names and of the figures."""
    rows = [["System", *(head for name in RESAMPLED for head in (NAMES[name], GAP_NAMES[name], P_NAMES[name]))]]
    for label, own, gap in zip([*names[:-1], f"{names[-1]} (baseline)"], figures, [*gaps, {}], strict=True):
        rows.append([label])
        for name in RESAMPLED:
            p = Estimate(gap[f"{name}_corrected_p"], ".2g") if gap else MISSING
            rows[-1] += with_interval({name: own[name]}, name), with_interval(gap, name), p
    note = f"Brackets are 95% intervals from a paired bootstrap over {figures[-1]['speakers']} speakers. "
    note += f"Each p-value has Holm's correction for {len(gaps)} systems. " if len(gaps) > 1 else ""
    note += f"* marks a clear difference, with p under {SIGNIFICANCE}; the others are within noise."
    return Grid("Differences from the baseline", note, rows)
