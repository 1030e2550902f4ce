"""Stages that measure scores against a key."""

import json
from typing import Any

import click

from svtk.cli.costs import cost_options
from svtk.cli.stage import COUNT, PATH, arguments, seed_option, stage
from svtk.corpus.dataset import masks_by_sex
from svtk.errors import located
from svtk.io.text import write_lines
from svtk.io.trials import read_conditions, read_key, read_scores_of
from svtk.metrics.bootstrap import Speakers, resample
from svtk.metrics.detection import Costs, require_both_classes
from svtk.metrics.summary import difference, summarise, summarise_subset
from svtk.report.text import align, with_interval

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_COLUMNS = {"min_dcf": "minDCF", "act_dcf": "actDCF", "cllr": "Cllr", "min_cllr": "minCllr"}


def _row(name: str, figures: dict[str, Any]) -> list[str]:
    measured = [with_interval(figures, "eer_percent"), with_interval(figures, "min_dcf_raw")]
    measured += [f"{figures[key]:.4f}" if key in figures else "-" for key in _COLUMNS]
    return [name, *measured, str(figures["targets"]), str(figures["nontargets"])]


@stage("eval-eer-dcf --spk2gender data/dev/spk2gender --bootstrap 1000 data/dev/trials scores/dev/final")
@arguments("TRIALS SCORES")
@_json_option
@cost_options
@click.option("--spk2gender", type=PATH, help="Break down by the model's sex.")
@click.option("--conditions", type=PATH, help="Break down by `model test condition...` lines, as import-lists writes.")
@click.option(
    "--bootstrap", type=COUNT, default=0, help="Draws of speakers for 95% intervals, such as 1000; 0 for none."
)
@seed_option
def eval_eer_dcf(
    trials: str,
    scores: str,
    as_json: bool,
    costs: Costs,
    spk2gender: str | None,
    conditions: str | None,
    bootstrap: int,
    seed: int,
) -> None:
    """Print the EER, detection costs and Cllr.

    TRIALS has `model test target|nontarget` lines, and each needs a score. The actual DCF and Cllr read the scores as
    natural-log likelihood ratios, so they mean something only after calibration.
    """
    key, targets = read_key(trials)
    with located(trials):
        require_both_classes(targets)
    values = read_scores_of(scores, key)
    with located(trials):
        draws = (
            resample(values, targets, Speakers.from_key(key, targets), costs, bootstrap, seed) if bootstrap else None
        )
    result = summarise(values, targets, costs, draws)
    groups = {
        "by_sex": masks_by_sex(spk2gender, key) if spk2gender else {},
        "by_condition": read_conditions(conditions, key) if conditions else {},
    }
    rows = [["trials", "EER %", "raw minDCF", *_COLUMNS.values(), "targets", "nontargets"], _row("pooled", result)]
    for group, masks in groups.items():
        for name, mask in masks.items():
            figures, _ = summarise_subset(key, values, targets, mask, costs, bootstrap, seed)
            result.setdefault(group, {})[name] = figures
            rows.append(_row(name, figures))
    result["costs"] = {"c_miss": costs.miss, "c_fa": costs.false_alarm, "p_target": costs.priors}
    footer = (
        f"Costs {costs}. Threshold: {result['min_dcf_threshold']:.6g} for minDCF, {result['threshold']:.4g} for actDCF."
    )
    write_lines("-", [json.dumps(result, indent=1)] if as_json else [*align(rows), footer])


@stage("compare-systems data/eval/trials scores/eval/final scores/eval/kl-svm")
@arguments("TRIALS FIRST SECOND")
@_json_option
@cost_options
@click.option("--bootstrap", type=click.IntRange(100), default=1000, help="Draws of speakers.")
@seed_option
def compare_systems(
    trials: str, first: str, second: str, as_json: bool, costs: Costs, bootstrap: int, seed: int
) -> None:
    """Tell whether two systems differ by more than noise, with a paired bootstrap over speakers."""
    key, targets = read_key(trials)
    systems = [read_scores_of(name, key) for name in (first, second)]
    with located(trials):
        figures = [summarise(scores, targets, costs) for scores in systems]
        speakers = Speakers.from_key(key, targets)
        draws = [resample(scores, targets, speakers, costs, bootstrap, seed) for scores in systems]
    result = difference(figures[0], figures[1], draws[0] - draws[1])
    rows = [["", "first", "second", "first - second [95%]", ""]]
    for name, label in (("eer_percent", "EER %"), ("min_dcf_raw", "raw minDCF")):
        verdict = "a clear difference" if result[f"{name}_clear"] else "within noise"
        rows.append([label, *(with_interval(side, name) for side in (*figures, result)), verdict])
    write_lines("-", [json.dumps(result, indent=1)] if as_json else align(rows))
