"""Turning score files into score files. Each result records the systems that it came from."""

import logging
import os
from collections.abc import Sequence

import numpy as np

from svtk.backend import calibration as logistic
from svtk.backend.normalisation import cohort_statistics, normalise
from svtk.errors import InputError, located, some
from svtk.io.provenance import digest
from svtk.io.trials import Scores, read_key, read_pairs, read_scored, read_shards, read_systems, write_scores
from svtk.models.calibration import Input, load_calibration, require_inputs, save_calibration

# With fewer of either class the classes seldom overlap, and then the ratios' scale is the penalty's, not the data's.
FEWEST_TRIALS = 10
ADVISED_TRIALS = 100
log = logging.getLogger(__name__)


def _side(path: str, of_models: bool, names: list[str], top: int, cohort_pairs: str | None = None) -> np.ndarray:
    """(len(names), 2) cohort statistics. With the file `cohort_pairs`, the scores first get Z-norm from that."""
    trials, scores, _ = read_scored(path)
    if cohort_pairs:
        scores = normalise(scores, [_side(cohort_pairs, True, trials.models, top)[trials.model_index]])
    rows = trials.rows_by_model if of_models else trials.rows_by_test
    if missing := [name for name in names if name not in rows]:
        raise InputError(f"{path}: no cohort scores for {some(missing)} in column {1 if of_models else 2}")
    statistics = []
    for name in names:
        with located(f"{path}: {name!r}"):
            statistics.append(cohort_statistics(scores[rows[name]], top))
    return np.array(statistics)


def normalise_scores(
    scores: str, output: str, method: str, model_cohort: str | None, test_cohort: str | None, top: int,
    cohort_pairs: str | None = None,
) -> None:  # fmt: skip
    """Z-, T-, ZT-, S- or adaptive S-norm, for the `method` z, t, zt, s or as. Only the last keeps the `top` scores.

    ZT-norm is Z-norm, and then T-norm with cohort models that have had their own Z-norm from `cohort_pairs`.
    """
    if (method == "zt") != bool(cohort_pairs):
        raise InputError("expected --cohort-pairs for zt, and for no other method")
    if (method != "t") != bool(model_cohort) or (method != "z") != bool(test_cohort):
        raise InputError("expected --model-cohort for z, --test-cohort for t, and both for zt, s and as")
    trials, values, system = read_systems([scores])[0]
    top, sides = top if method == "as" else 0, []
    if model_cohort:
        sides.append(_side(model_cohort, True, trials.models, top)[trials.model_index])
    if test_cohort:
        sides.append(_side(test_cohort, False, trials.tests, top, cohort_pairs)[trials.test_index])
    if method == "zt":
        values = normalise(values, [sides.pop(0)])
    write_scores(output, trials, normalise(values, sides), {"method": f"{method}-norm", "top": top, "of": [system]})


def fuse(scores: Sequence[str], output: str, weights: Sequence[float] | None = None) -> None:
    """The weighted mean of the files' scores for each trial; by default, the plain mean."""
    weights = weights or (1.0,) * len(scores)
    if len(weights) != len(scores) or sum(weights) <= 0:
        raise InputError(f"expected {len(scores)} weights with a positive sum, found {weights}")
    systems = read_systems(scores)
    shares = np.abs(weights) * [each.values.std() for each in systems]
    if np.any((shares < 0.005 * shares.max()) & (np.array(weights) != 0)):
        dominant = scores[int(shares.argmax())]
        log.warning("%s varies over 200 times more than another system; train-calibration finds weights", dominant)
    scaled = np.array(weights) / sum(weights)
    system = {"method": "fusion", "weights": scaled.round(9).tolist(), "of": [each.system for each in systems]}
    write_scores(output, systems[0].trials, _matrix(systems) @ scaled, system)


def _matrix(systems: list[Scores]) -> np.ndarray:
    return np.array([each.values for each in systems]).T if len(systems) > 1 else systems[0].values[:, None]


def _inputs(names: Sequence[str], systems: list[Scores]) -> list[Input]:
    return [
        Input(os.path.basename(name), each.system, logistic.Spread.of(each.values))
        for name, each in zip(names, systems, strict=True)
    ]


def train_calibration(key: str, scores: Sequence[str], output: str, prior: float) -> None:
    """Fit and write the map from one or more systems' scores to a log-likelihood ratio."""
    trials, targets = read_key(key)
    found = f"{targets.sum()} and {(~targets).sum()}"
    if (fewest := min(targets.sum(), (~targets).sum())) < FEWEST_TRIALS:
        raise InputError(f"{key}: a calibration needs at least {FEWEST_TRIALS} targets and nontargets, found {found}")
    systems = [read_scored(name, trials) for name in scores]
    with located(key):
        result = logistic.train_calibration(_matrix(systems), targets, prior)
    if fewest < ADVISED_TRIALS:
        log.warning("%s: the ratios will be rough with under %d targets or nontargets: %s", key, ADVISED_TRIALS, found)
    save_calibration(output, result, _inputs(scores, systems))
    log.info("weights %s, offset %.4g", " ".join(f"{weight:.4g}" for weight in result.weights), result.offset)


def apply_calibration(calibration: str, scores: Sequence[str], output: str) -> None:
    """Write natural-log likelihood ratios. The scores must be from the systems of training, in their order."""
    loaded, systems = load_calibration(calibration), read_systems(scores)
    require_inputs(loaded, _inputs(scores, systems))
    model = loaded.model[0]
    system = {"method": "calibration", "calibration": digest(np.append(model.weights, model.offset))}
    write_scores(output, systems[0].trials, model.apply(_matrix(systems)), system)


def merge_scores(trials: str, shards: Sequence[str], output: str) -> None:
    """Join shards that hold each of the trials exactly once, in the trials' order."""
    wanted = read_pairs(trials)
    found, values, system = read_shards(shards)
    with located(some(shards)):
        rows = found.join(wanted)
    if len(found) > len(wanted):
        with located(trials):
            wanted.join(found)
    write_scores(output, wanted, values[rows], system)
