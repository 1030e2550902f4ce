"""Stages that write and read NIST's submission files."""

import click

from svtk.cli.costs import cost_options
from svtk.cli.stage import ANY_NUMBER, PATH, arguments, stage
from svtk.metrics.detection import Costs
from svtk.stages.scores import submissions


@stage("write-submission --format sre06 --spk2gender data/eval/spk2gender data/eval/trials scores/eval/final out.txt")
@arguments("TRIALS SCORES SUBMISSION")
@click.option("--format", "layout", type=click.Choice(["sre06", "sre16"]), default="sre16", help="NIST's layout.")
@click.option("--spk2gender", type=PATH, help="Each model's sex, for sre06.")
@click.option("--train-condition", default="1conv4w", help="For sre06.")
@click.option("--test-condition", default="1conv4w", help="For sre06.")
@click.option("--threshold", type=ANY_NUMBER, help="For sre06's decisions. Default: the costs', for calibrated scores.")
@click.option("--extension", default="", help="Put back on each segment's name, such as .sph, if TRIALS has no header.")
@cost_options
def write_submission(
    trials: str, scores: str, submission: str, layout: str, spk2gender: str | None,
    train_condition: str, test_condition: str, threshold: float | None, extension: str, costs: Costs,
) -> None:  # fmt: skip
    """Write scores as a NIST submission file, in the order of TRIALS.

    For SRE16 and later, give NIST's own trial list as TRIALS: its validator wants those lines, with a ratio added.
    """
    if layout == "sre16":
        submissions.write_sre16(trials, scores, submission, extension)
    else:
        bar = costs.thresholds()[0] if threshold is None else threshold
        submissions.write_sre06(
            trials, scores, submission, spk2gender, (train_condition, test_condition), bar, extension
        )


@stage("read-submission data/eval/trials theirs.tsv scores/eval/theirs")
@arguments("TRIALS SUBMISSION SCORES")
def read_submission(trials: str, submission: str, scores: str) -> None:
    """Turn a submission, or any other score file, into `model test score` lines in the ids of TRIALS."""
    submissions.read_submission(trials, submission, scores)
