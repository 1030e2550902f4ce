"""Stages that turn score files into score files."""

import click

from svtk.cli.stage import ANY_NUMBER, PATH, PRIOR, CommaList, arguments, stage
from svtk.stages.scores import combining

_output_option = click.option("--output", type=PATH, required=True, help="The file to write; - for standard output.")


@stage("normalise-scores --method as --model-cohort model-vs-cohort --test-cohort cohort-vs-test raw normalised")
@arguments("SCORES NORMALISED")
@click.option(
    "--method", type=click.Choice(["z", "t", "zt", "s", "as"]), default="s", help="Z-, T-, ZT-, S- or adaptive S-norm."
)
@click.option("--model-cohort", type=PATH, help="`model cohort score` lines; not for T-norm.")
@click.option("--test-cohort", type=PATH, help="`cohort test score` lines; not for Z-norm.")
@click.option(
    "--cohort-pairs", type=PATH, help="For ZT-norm: the models of --test-cohort against the tests of --model-cohort."
)
@click.option(
    "--top", type=click.IntRange(2), default=200, help="The highest cohort scores that adaptive S-norm keeps."
)
def normalise_scores(
    scores: str, normalised: str, method: str, model_cohort: str | None, test_cohort: str | None,
    cohort_pairs: str | None, top: int,
) -> None:  # fmt: skip
    """Normalise any system's scores by those of a cohort; make-pairs writes the cohort's trials."""
    combining.normalise_scores(scores, normalised, method, model_cohort, test_cohort, top, cohort_pairs)


@stage("fuse --weights 15,85,15 --output taylor-012 taylor-0 taylor-1 taylor-2")
@arguments("SCORES...")
@click.option("--weights", type=CommaList(ANY_NUMBER), help="One for each file; scaled to sum to 1. Default: equal.")
@_output_option
def fuse(scores: tuple[str, ...], weights: tuple[float, ...] | None, output: str) -> None:
    """Take a weighted mean of several systems' scores, joined by trial."""
    combining.fuse(scores, output, weights)


@stage("train-calibration --output fusion.npz data/dev/trials scores/dev/a scores/dev/b")
@arguments("TRIALS SCORES...")
@click.option("--prior", type=PRIOR, default=0.1, help="The weight of targets. Costs of 10, 1, 0.01 amount to 0.09.")
@_output_option
def train_calibration(trials: str, scores: tuple[str, ...], prior: float, output: str) -> None:
    """Learn to turn one or more systems' scores into log-likelihood ratios."""
    combining.train_calibration(trials, scores, output, prior)


@stage("apply-calibration --output scores/eval/final fusion.npz scores/eval/a scores/eval/b")
@arguments("CALIBRATION SCORES...")
@_output_option
def apply_calibration(calibration: str, scores: tuple[str, ...], output: str) -> None:
    """Turn scores into natural-log likelihood ratios. Give the systems in the order of training."""
    combining.apply_calibration(calibration, scores, output)


@stage("merge-scores --output scores data/dev/trials part1 part2")
@arguments("TRIALS SHARDS...")
@_output_option
def merge_scores(trials: str, shards: tuple[str, ...], output: str) -> None:
    """Join the score files of several jobs, in the order of TRIALS. They must hold each trial exactly once."""
    combining.merge_scores(trials, shards, output)
