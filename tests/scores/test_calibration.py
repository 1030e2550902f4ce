from pathlib import Path

import numpy as np
import pytest
from helpers import lines_of, text

from svtk.backend.calibration import fit_logistic, train_calibration
from svtk.errors import InputError
from svtk.io.model_file import save_model
from svtk.io.provenance import Record
from svtk.io.score_record import system_of
from svtk.io.trials import read_scores, write_scores, write_trials
from svtk.trials import Trials

TRIALS = Trials([f"m{n}" for n in range(20)], [f"t{n}" for n in range(20)], *np.indices((20, 20)).reshape(2, -1))
TARGETS = TRIALS.model_index == TRIALS.test_index


@pytest.fixture
def scored(rng):
    write_trials("key", TRIALS, TARGETS)

    def write(name, ubm=None, gap=3, scale=1):
        system = system_of("cosine", Record(ubm=ubm)) if ubm else None
        write_scores(name, TRIALS, scale * rng.normal(gap * TARGETS), system)
        return name

    return write


@pytest.mark.parametrize("prior", [0.5, 0.05])
def test_calibration_recovers_a_known_likelihood_ratio(rng, prior):
    """For unit Gaussians at 0 and d, the log-likelihood ratio is d x - d^2 / 2."""
    targets = rng.random(200000) < 0.2
    scores = (rng.normal(size=(200000, 2)) + np.outer(targets, [2, 1])) * [1000, 1]
    calibration = train_calibration(scores, targets, prior)
    assert [*calibration.weights * [1000, 1], calibration.offset] == pytest.approx([2, 1, -2.5], abs=0.06)


def test_a_weight_counts_as_copies_of_a_trial_and_a_heavy_penalty_as_leaving_a_column_out(rng):
    targets, copies = rng.random(600) < 0.3, rng.integers(1, 4, 600)
    inputs = np.column_stack([rng.normal(np.outer(targets, [2, 1])), np.full(600, 0.1)])
    weighted = fit_logistic(inputs, targets, 0.2, np.array([1e-9, 1e3, 1e-9]), 1.0 * copies)
    repeated = fit_logistic(inputs[:, :1].repeat(copies, 0), targets.repeat(copies), 0.2, 1e-9)
    assert [*weighted.weights, weighted.offset] == pytest.approx([*repeated.weights, 0, 0, repeated.offset], abs=1e-3)


def test_calibration_is_saved_and_applied_and_stays_finite_on_separable_scores(stage, scored):
    stage("train-calibration", "--output=c.npz", "key", scored("a"), scored("b", gap=20))
    stage("apply-calibration", "--output=llr", "c.npz", "a", "b")
    ratios = read_scores("llr")[1]
    assert np.array_equal(ratios > 0, TARGETS) and np.abs(ratios).max() < 30
    for files, says in ((["b", "a"], "order"), (["a"], "2 systems")):
        with pytest.raises(InputError, match=says):
            stage("apply-calibration", "--output=x", "c.npz", *files)


def test_a_calibration_knows_its_systems_whatever_the_files_are_called(stage, scored):
    stage("train-calibration", "--output=c.npz", "key", scored("dev1", "one"), scored("dev2", "two"))
    lines = lines_of(scored("eval2", "two"))
    for name, rows in (("part1", slice(100)), ("part2", slice(100, None))):
        write_scores(name, *read_scores(text("part", *lines[rows])), system_of("cosine", Record(ubm="one")))
    stage("merge-scores", "--output=merged", "key", "part1", "part2")
    stage("fuse", "--output=fused", "dev1", "dev2")
    stage("normalise-scores", "--method=z", "--model-cohort=dev1", "dev1", "normalised")
    stage("apply-calibration", "--output=llr", "c.npz", "merged", "eval2")
    for files, says in (
        (["eval2", "merged"], 'ubm is "two", not "one"'),
        (["dev1", "merged"], 'system 2 .* ubm is "one", not "two"'),
        (["fused", "dev2"], "fusion"),
        (["normalised", "dev2"], "z-norm"),
        (["llr", "dev2"], 'method is "calibration"'),
    ):
        with pytest.raises(InputError, match=says):
            stage("apply-calibration", "--output=x", "c.npz", *files)
    assert not Path("x").exists()


def test_scores_with_no_record_are_told_by_their_scale(stage, scored):
    stage("train-calibration", "--output=c.npz", "key", scored("dev"))
    stage("apply-calibration", "--output=llr", "c.npz", scored("eval", gap=5, scale=1.5))
    stage("apply-calibration", "--output=llr", "c.npz", text("one", "m t 4"))
    for other in (scored("plda", scale=30), scored("cosine", scale=0.05), text("far", "m t -80")):
        with pytest.raises(InputError, match="its scores run from"):
            stage("apply-calibration", "--output=x", "c.npz", other)


def test_a_calibration_that_records_only_names_still_applies(stage):
    save_model("c.npz", "calibration", Record(), weights=[2.0], offset=1.0, systems=["dev"])
    assert stage("apply-calibration", "--output=-", "c.npz", text("eval", "m t 4")) == "m t 9\n"


def test_two_trials_make_no_calibration(stage):
    both = text("both", "m a 1.5 target", "m b 0.5 nontarget")
    with pytest.raises(InputError, match="at least 10 targets and nontargets, found 1 and 1"):
        stage("train-calibration", "--output=c.npz", both, both)
