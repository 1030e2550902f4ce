"""Stages that measure scores against a key."""

import json
from typing import Any

import click

from svtk.cli.costs import cost_options
from svtk.cli.stage import ANY_NUMBER, COUNT, PATH, PRIOR, Number, arguments, seed_option, stage
from svtk.io.text import write_lines
from svtk.metrics.detection import Costs
from svtk.report.export import TABLE_FORMATS
from svtk.report.text import comparison_grid, evaluation_grids, evaluation_lines
from svtk.stages.scores.evaluation import compare, evaluate, read_labelled, system_names

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_format_option = click.option(
    "--format", "form", type=click.Choice(list(TABLE_FORMATS)), default="text", help="How to print the table."
)
label_option = click.option(
    "--label", "labels", multiple=True, help="A name for each score file, in their order. Default: the files' names."
)
utt2spk_option = click.option(
    "--utt2spk",
    type=PATH,
    help="`id speaker` lines for the bootstrap, where neither the ids nor the key show speakers.",
)


@stage("eval-eer-dcf --spk2gender data/dev/spk2gender --bootstrap 1000 data/dev/trials scores/dev/final")
@arguments("TRIALS SCORES")
@_json_option
@_format_option
@cost_options
@click.option("--spk2gender", type=PATH, help="Break down by the model's sex.")
@click.option(
    "--conditions",
    type=PATH,
    help="Break down by `model test condition...` lines, as import-lists writes; or TRIALS again, for its own columns.",
)
@click.option(
    "--false-accept-rate",
    "rates",
    type=PRIOR,
    multiple=True,
    help="Find the threshold that accepts at most this share of nontargets. Default: 0.01, which is 1%.",
)
@click.option(
    "--threshold", type=ANY_NUMBER, help="Count each group's misses and false accepts, accepting from this score up."
)
@click.option(
    "--bootstrap",
    type=COUNT,
    help="Draws of speakers for 95% intervals. Default: 1000 with --false-accept-rate or --threshold, else 0.",
)
@utt2spk_option
@seed_option
def eval_eer_dcf(
    trials: str, scores: str, as_json: bool, form: str, costs: Costs, spk2gender: str | None, conditions: str | None,
    rates: tuple[float, ...], threshold: float | None, bootstrap: int | None, utt2spk: str | None, seed: int,
) -> None:  # fmt: skip
    """Print the EER, detection costs, Cllr and thresholds.

    TRIALS is a key, and each of its trials needs a score. Both files may be svtk's, NIST's or another toolkit's. actDCF
    and Cllr read the scores as natural-log likelihood ratios, so they mean something only after calibration.

    CSV and LaTeX hold one table: that of the errors at --threshold if it is given, and otherwise that of the figures.
    """
    draws = (1000 if rates or threshold is not None else 0) if bootstrap is None else bootstrap
    key = read_labelled(
        trials, costs, speakers=draws > 0, spk2gender=spk2gender, conditions=conditions, utt2spk=utt2spk
    )
    result = evaluate(
        key, scores, costs, bootstrap=draws, seed=seed, false_accept_rates=rates or (0.01,), threshold=threshold
    )
    lines = evaluation_lines(result, costs) if form == "text" else TABLE_FORMATS[form](evaluation_grids(result)[-1])
    write_lines("-", [json.dumps(result, indent=1)] if as_json else lines)


@stage("compare-systems data/eval/trials scores/eval/final scores/eval/gmm-ubm scores/eval/kl-svm")
@arguments("TRIALS SCORES... BASELINE")
@_json_option
@_format_option
@label_option
@cost_options
@click.option(
    "--bootstrap", type=click.IntRange(100), help="Draws of speakers. Default: 1000, or 200 for each system if more."
)
@utt2spk_option
@seed_option
def compare_systems(
    trials: str, scores: tuple[str, ...], baseline: str, as_json: bool, form: str, labels: tuple[str, ...],
    costs: Costs, bootstrap: int | None, utt2spk: str | None, seed: int,
) -> None:  # fmt: skip
    """Tell which systems differ from a baseline by more than noise.

    The last score file is the baseline, and a difference below zero is better than it. Intervals and p-values come from
    a paired bootstrap over speakers. The p-values of each measure have Holm's correction for the number of systems.

    The JSON lists the differences under `systems`. With one system, they are at its top level too.
    """
    names = system_names([*scores, baseline], labels)
    key = read_labelled(trials, costs, speakers=True, utt2spk=utt2spk)
    figures, gaps = compare(key, scores, baseline, costs, bootstrap, seed)
    systems = [{"system": name} | gap for name, gap in zip(names[:-1], gaps, strict=True)]
    result = {"baseline": names[-1], "speakers": figures[-1]["speakers"], "systems": systems}
    result |= gaps[0] if len(gaps) == 1 else {}
    lines = TABLE_FORMATS[form](comparison_grid(names, figures, gaps))
    write_lines("-", [json.dumps(result, indent=1)] if as_json else lines)


@stage("eval-der --collar 0.25 reference.rttm found.rttm")
@arguments("REFERENCE HYPOTHESIS")
@_json_option
@click.option(
    "--collar",
    type=Number(0),
    default=0.0,
    help="Seconds to leave out on each side of a reference boundary, as in md-eval. pyannote's collar is twice this.",
)
@click.option("--skip-overlap", is_flag=True, help="Leave out the time in which two reference speakers talk.")
@click.option("--uem", type=PATH, help="`recording channel start end` lines: score only these stretches.")
def eval_der(as_json: bool, **given: Any) -> None:
    """Print the diarization and Jaccard error rates of an RTTM file, against a reference RTTM.

    Both rates pair each recording's speakers so that they share the most time. The JSON also has each recording's.
    """
    from svtk.stages.scores.diarization import evaluate_rttm, summary_lines

    figures = evaluate_rttm(**given)
    write_lines("-", [json.dumps(figures, indent=1)] if as_json else summary_lines(figures))
