"""Figures as text. Each quantity has one name, in every table and plot."""

from typing import Any, NamedTuple

from svtk.metrics.detection import Costs
from svtk.metrics.summary import RESAMPLED, Figures

NAMES = {
    "eer_percent": "EER %",
    "min_dcf_raw": "raw minDCF",
    "min_dcf": "minDCF",
    "act_dcf": "actDCF",
    "cllr": "Cllr",
    "min_cllr": "minCllr",
}
FEWEST_FALSE_ACCEPTS = 10  # with fewer, a rate is known only to about a factor of two


class Grid(NamedTuple):
    """A table for people."""

    title: str
    note: str
    rows: list[list[str]]  # the first is the header
    folded: bool = False  # on the page, until it is clicked


def with_interval(figures: dict[str, Any], name: str) -> str:
    """`4.09 [1.96, 6.52]`, without the interval if there is none, or `-` if there is no figure."""
    if name not in figures:
        return "-"
    form = ".3g" if name == "false_accept_percent" else "z.2f" if name.endswith("percent") else "z.4f"
    interval = figures.get(f"{name}_interval")
    return f"{figures[name]:{form}}" + (f" [{interval[0]:{form}}, {interval[1]:{form}}]" if interval else "")


def align(rows: list[list[str]]) -> list[str]:
    """Lines with the cells in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def evaluation_lines(result: Figures, costs: Costs) -> list[str]:
    """What eval-eer-dcf prints, from stages.scores.evaluation.evaluate."""
    groups = [("pooled", result), *result.get("by_sex", {}).items(), *result.get("by_condition", {}).items()]
    groups += [("vast", result["vast"])] if "vast" in result else []
    rows = [["trials", *NAMES.values(), "targets", "nontargets"]]
    for title, figures in groups:
        counts = str(figures["targets"]), str(figures["nontargets"])
        rows.append([title, *(with_interval(figures, name) for name in NAMES), *counts])
    lines = [
        *align(rows),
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
    return lines


def comparison_lines(first: Figures, second: Figures, gap: Figures) -> list[str]:
    """What compare-systems prints, from stages.scores.evaluation.compare."""
    rows = [["", "first", "second", "first - second [95%]", ""]]
    for name in RESAMPLED:
        verdict = "a clear difference" if gap[f"{name}_clear"] else "within noise"
        sides = (with_interval({name: side[name]}, name) for side in (first, second))
        rows.append([NAMES[name], *sides, with_interval(gap, name), verdict])
    return [*align(rows), f"The bootstrap is over {gap['speakers']} speakers."]
