"""Stages that measure scores against a key."""

import json
from typing import Any

import click

from svtk.cli.costs import cost_options
from svtk.cli.stage import COUNT, PATH, PRIOR, Number, arguments, seed_option, stage
from svtk.io.text import write_lines
from svtk.metrics.detection import Costs
from svtk.report.text import comparison_lines, evaluation_lines
from svtk.stages.scores.evaluation import compare, evaluate, read_labelled

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_utt2spk_option = click.option(
    "--utt2spk",
    type=PATH,
    help="`id speaker` lines for the bootstrap, where neither the ids nor the key show speakers.",
)


@stage("eval-eer-dcf --spk2gender data/dev/spk2gender --bootstrap 1000 data/dev/trials scores/dev/final")
@arguments("TRIALS SCORES")
@_json_option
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
    "--bootstrap",
    type=COUNT,
    help="Draws of speakers for 95% intervals. Default: 1000 with --false-accept-rate, else 0.",
)
@_utt2spk_option
@seed_option
def eval_eer_dcf(
    trials: str, scores: str, as_json: bool, costs: Costs, spk2gender: str | None, conditions: str | None,
    rates: tuple[float, ...], bootstrap: int | None, utt2spk: str | None, seed: int,
) -> None:  # fmt: skip
    """Print the EER, detection costs, Cllr and thresholds.

    TRIALS is a key, and each of its trials needs a score. Both files may be svtk's, NIST's or another toolkit's. actDCF
    and Cllr read the scores as natural-log likelihood ratios, so they mean something only after calibration.
    """
    draws = (1000 if rates else 0) if bootstrap is None else bootstrap
    key = read_labelled(
        trials, costs, speakers=draws > 0, spk2gender=spk2gender, conditions=conditions, utt2spk=utt2spk
    )
    result = evaluate(key, scores, costs, bootstrap=draws, seed=seed, false_accept_rates=rates or (0.01,))
    write_lines("-", [json.dumps(result, indent=1)] if as_json else evaluation_lines(result, costs))


@stage("compare-systems data/eval/trials scores/eval/final scores/eval/kl-svm")
@arguments("TRIALS FIRST SECOND")
@_json_option
@cost_options
@click.option("--bootstrap", type=click.IntRange(100), default=1000, help="Draws of speakers.")
@_utt2spk_option
@seed_option
def compare_systems(
    trials: str, first: str, second: str, as_json: bool, costs: Costs, bootstrap: int, utt2spk: str | None, seed: int
) -> None:
    """Tell whether two systems differ by more than noise, with a paired bootstrap over speakers."""
    key = read_labelled(trials, costs, speakers=True, utt2spk=utt2spk)
    ours, theirs, gap = compare(key, first, second, costs, bootstrap, seed)
    write_lines("-", [json.dumps(gap, indent=1)] if as_json else comparison_lines(ours, theirs, gap))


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
