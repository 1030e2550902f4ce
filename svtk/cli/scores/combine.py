"""Stages that turn score files into score files."""

import os

import click
import numpy as np

from svtk.backend import calibration as logistic
from svtk.backend.normalisation import cohort_statistics, normalise
from svtk.cli.stage import ANY_NUMBER, PATH, PRIOR, CommaList, arguments, log, stage
from svtk.errors import InputError, located, some
from svtk.io.trials import read_key, read_pairs, read_scores, read_scores_of, read_systems, write_scores
from svtk.models.calibration import Input, load_calibration, require_inputs, save_calibration

_output_option = click.option("--output", type=PATH, required=True, help="The file to write; - for standard output.")


def _side(path: str, of_models: bool, names: list[str], top: int) -> np.ndarray:
    """(len(names), 2) cohort statistics."""
    trials, scores = read_scores(path)
    rows = trials.rows_by_model if of_models else trials.rows_by_test
    if missing := [name for name in names if name not in rows]:
        raise InputError(f"{path}: no cohort scores for {some(missing)} in column {1 if of_models else 2}")
    statistics = []
    for name in names:
        with located(f"{path}: {name!r}"):
            statistics.append(cohort_statistics(scores[rows[name]], top))
    return np.array(statistics)


@stage("normalise-scores --method as --model-cohort model-vs-cohort --test-cohort cohort-vs-test raw normalised")
@arguments("SCORES NORMALISED")
@click.option("--method", type=click.Choice(["z", "t", "s", "as"]), default="s", help="Z-, T-, S- or adaptive S-norm.")
@click.option("--model-cohort", type=PATH, help="`model cohort score` lines; not for T-norm.")
@click.option("--test-cohort", type=PATH, help="`cohort test score` lines; not for Z-norm.")
@click.option(
    "--top", type=click.IntRange(2), default=200, help="The highest cohort scores that adaptive S-norm keeps."
)
def normalise_scores(
    scores: str, normalised: str, method: str, model_cohort: str | None, test_cohort: str | None, top: int
) -> None:
    """Normalise any system's scores by those of a cohort; make-pairs writes the cohort's trials."""
    if (method != "t") != bool(model_cohort) or (method != "z") != bool(test_cohort):
        raise InputError("expected --model-cohort for z, --test-cohort for t, and both for s and as")
    trials, values = read_systems([scores])
    top, sides = top if method == "as" else 0, []
    if model_cohort:
        sides.append(_side(model_cohort, True, trials.models, top)[trials.model_index])
    if test_cohort:
        sides.append(_side(test_cohort, False, trials.tests, top)[trials.test_index])
    write_scores(normalised, trials, normalise(values[:, 0], sides))


@stage("fuse --weights 15,85,15 --output taylor-012 taylor-0 taylor-1 taylor-2")
@arguments("SCORES...")
@click.option("--weights", type=CommaList(ANY_NUMBER), help="One for each file; scaled to sum to 1. Default: equal.")
@_output_option
def fuse(scores: tuple[str, ...], weights: tuple[float, ...] | None, output: str) -> None:
    """Take a weighted mean of several systems' scores, joined by trial."""
    weights = weights or (1.0,) * len(scores)
    if len(weights) != len(scores) or sum(weights) <= 0:
        raise InputError(f"expected {len(scores)} weights with a positive sum, found {weights}")
    trials, values = read_systems(list(scores))
    shares = np.abs(weights) * values.std(0)
    if np.any((shares < 0.005 * shares.max()) & (np.array(weights) != 0)):
        dominant = scores[int(shares.argmax())]
        log.warning("%s varies over 200 times more than another system; train-calibration finds weights", dominant)
    write_scores(output, trials, values @ np.array(weights) / sum(weights))


@stage("train-calibration --output fusion.npz data/dev/trials scores/dev/a scores/dev/b")
@arguments("TRIALS SCORES...")
@click.option("--prior", type=PRIOR, default=0.1, help="The weight of targets. Costs of 10, 1, 0.01 amount to 0.09.")
@_output_option
def train_calibration(trials: str, scores: tuple[str, ...], prior: float, output: str) -> None:
    """Learn to turn one or more systems' scores into log-likelihood ratios."""
    key, targets = read_key(trials)
    values = np.column_stack([read_scores_of(name, key) for name in scores])
    with located(trials):
        result = logistic.train_calibration(values, targets, prior)
    save_calibration(output, result, [Input(os.path.basename(name)) for name in scores])
    log.info("weights %s, offset %.4g", " ".join(f"{weight:.4g}" for weight in result.weights), result.offset)


@stage("apply-calibration --output scores/eval/final fusion.npz scores/eval/a scores/eval/b")
@arguments("CALIBRATION SCORES...")
@_output_option
def apply_calibration(calibration: str, scores: tuple[str, ...], output: str) -> None:
    """Turn scores into natural-log likelihood ratios. Give the systems in the order of training."""
    loaded = load_calibration(calibration)
    require_inputs(loaded, [Input(os.path.basename(name)) for name in scores])
    model = loaded.model[0]
    trials, values = read_systems(list(scores))
    with located(calibration):
        write_scores(output, trials, model.apply(values))


@stage("merge-scores --output scores data/dev/trials part1 part2")
@arguments("TRIALS SHARDS...")
@_output_option
def merge_scores(trials: str, shards: tuple[str, ...], output: str) -> None:
    """Join the score files of several jobs, in the order of TRIALS. They must hold each trial exactly once."""
    wanted = read_pairs(trials)
    found, values = read_scores(*shards)
    with located(some(shards)):
        rows = found.join(wanted)
    if len(found) > len(wanted):
        with located(trials):
            wanted.join(found)
    write_scores(output, wanted, values[rows])
