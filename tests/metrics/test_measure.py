import sys

import numpy as np
import pytest
from helpers import ok, text
from scipy.stats import norm

from svtk.errors import InputError
from svtk.metrics.measure import measure


def test_true_likelihood_ratios_of_two_gaussians():
    """For unit Gaussians 2 apart the ratio is 2 x - 2, and the EER is Phi(-1)."""
    quantiles = norm.ppf((np.arange(50000) + 0.5) / 50000)
    found = measure(2 * np.concatenate([quantiles + 2, quantiles]) - 2, np.arange(100000) < 50000, costs="voxsrc")
    bar = norm.ppf(0.99)
    assert (found.eer_percent, found.eer_threshold) == pytest.approx((100 * norm.cdf(-1), 0), abs=0.01)
    assert found.false_accept_threshold == pytest.approx(2 * bar - 2, abs=0.01)
    assert found.miss_percent == pytest.approx(100 * norm.cdf(bar - 2), abs=0.02)
    assert (found.act_dcf, found.cllr) == pytest.approx((found.min_dcf, found.min_cllr), abs=0.002)


def test_lists_words_and_files_agree():
    both = text("both", "a x 1 0", "a y 2 1", "b x 3 0", "b y 4 1")
    assert (
        measure([1, 2, 3, 4], [0, 1, 0, 1]) == measure([1, 2, 3, 4], ["nontarget", "target"] * 2) == measure(both, both)
    )


@pytest.mark.parametrize(
    ("scores", "labels", "says"),
    [
        ([1, 0], [0.7, 0.2], "labels"),
        ([1, np.nan], [1, 0], "finite"),
        ([1], [1, 0], "shapes"),
        ([], [], "both classes"),
    ],
)
def test_bad_arrays(scores, labels, says):
    with pytest.raises(InputError, match=says):
        measure(scores, labels)


FORKED = """
import multiprocessing, sys
import svtk

def measure(name):
    return svtk.measure(name, "key")

if sys.argv[1] == "polars":
    import polars
    polars.read_csv("scores.csv")
else:
    measure("scores")
with multiprocessing.get_context("fork").Pool(1) as pool:
    found = pool.map_async(measure, ["scores", "scores.csv"]).get(60)
assert found == [measure("scores")] * 2 and 0 < found[0].eer_percent < 50
"""


@pytest.mark.parametrize("first", ["measure", "polars"])
def test_a_forked_worker_measures_files_after_its_parent_has_used_polars(first, rng):
    rows = [(f"m{m}", f"t{t}", m == t, rng.normal(2 * (m == t))) for m in range(20) for t in range(20)]
    text("key", *(f"{model} {test} {'target' if same else 'nontarget'}" for model, test, same, _ in rows))
    text("scores", *(f"{model} {test} {score}" for model, test, _, score in rows[::-1]))
    text("scores.csv", "model,test,score,note", *(f"{model},{test},{score}," for model, test, _, score in rows))
    ok(sys.executable, "-c", FORKED, first)
