import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from scipy.stats import norm

from svtk.errors import InputError
from svtk.metrics.bootstrap import interval, resample
from svtk.metrics.detection import PRESETS, Costs, Curve
from svtk.metrics.speakers import Speakers
from svtk.metrics.summary import summarise
from svtk.trials import Trials


def joined(targets, nontargets):
    return np.array([*targets, *nontargets], float), np.arange(len(targets) + len(nontargets)) < len(targets)


def random_scores(seed):
    rng = np.random.default_rng(seed)
    digits = rng.integers(0, 4)  # few digits make ties
    return rng.normal(2, 2, rng.integers(5, 80)).round(digits), rng.normal(-1, 2, rng.integers(5, 300)).round(digits)


@pytest.mark.parametrize(
    ("targets", "nontargets", "eer", "hull_eer", "min_dcf"),
    [
        ([3, 4], [1, 2], 0, 0, 0),
        ([2, 4], [1, 3], 0.5, 0.25, 0.5),
        ([0] * 4, [0] * 4, 0.5, 0.5, 1),
        ([1, 2, 2, 3], [0, 0, 2, 2], 0.375, 0.3, 0.75),
        ([2, 3, 5, 6, 7], [0, 1, 1.5, 4], 0.25, 0.1538, 0.4),
        ([1, 2], [3, 4], 1, 0.5, 1),
    ],
)
def test_worked_examples(targets, nontargets, eer, hull_eer, min_dcf):
    figures = summarise(*joined(targets, nontargets), Costs())
    found = [figures[name] for name in ("eer_percent", "hull_eer_percent", "min_dcf", "min_dcf_raw")]
    assert found == pytest.approx([100 * eer, 100 * hull_eer, min_dcf, min_dcf / 10], abs=0.005)


@pytest.mark.parametrize("costs", [(1e-10, 1, (1e-320,)), (1e300, 1e-300, (0.5,))])
def test_costs_too_uneven_to_divide_are_refused(costs):
    with pytest.raises(InputError, match="times its prior"):
        Costs(*costs)


@given(st.integers(0, 1 << 30))
def test_the_hull_eer_cllr_and_min_cllr_agree_with_llreval(seed):
    targets, nontargets = random_scores(seed)
    curve = Curve.of(*joined(targets, nontargets))
    ours = curve.convex_hull().eer(), curve.cllr(), curve.min_cllr()
    assert ours == pytest.approx(tarnon_2_eer_cllr_mincllr(targets, nontargets), abs=1e-5)


@given(st.integers(0, 1 << 30))
def test_metrics_ignore_line_order(seed):
    scores, targets = joined(*random_scores(seed))
    order = np.random.default_rng(seed).permutation(len(scores))
    assert summarise(scores, targets, Costs()) == summarise(scores[order], targets[order], Costs())


@given(st.integers(0, 1 << 30), st.sampled_from(list(PRESETS.values())))
def test_costs_equal_a_count_of_errors_at_their_thresholds(seed, costs):
    targets, nontargets = random_scores(seed)

    def cost(prior, threshold):
        miss, false_alarm = costs.miss * prior, costs.false_alarm * (1 - prior)
        return (miss * (targets < threshold).mean() + false_alarm * (nontargets >= threshold).mean()) / min(
            miss, false_alarm
        )

    figures = summarise(*joined(targets, nontargets), costs)
    best = [min(cost(prior, t) for t in [*targets, np.inf]) for prior in costs.priors]
    actual = [cost(p, np.log(costs.false_alarm * (1 - p) / (costs.miss * p))) for p in costs.priors]
    assert (figures["min_dcf"], figures["act_dcf"]) == pytest.approx((np.mean(best), np.mean(actual)))
    assert cost(costs.priors[0], figures["min_dcf_threshold"]) == pytest.approx(best[0])


def test_the_bootstrap_covers_a_known_eer_at_about_its_stated_rate(rng):
    """Each speaker shifts all of its scores, so intervals that took trials as independent would be far too narrow."""
    count, each = 40, 8
    model, test = np.indices((count, count * each)).reshape(2, -1)
    trials = Trials([f"m{i}" for i in range(count)], [f"t{i}" for i in range(count * each)], model, test)
    targets = model == test // each
    speakers = Speakers.from_key(trials, targets)
    assert speakers.count == count
    covered = []
    for _ in range(150):
        own, as_model, as_test = rng.normal(size=(3, count))
        effect = np.where(targets, 2 + 0.7 * own[model], 0.7 * (as_model[model] + as_test[test // each]) / np.sqrt(2))
        scores = effect + rng.normal(0, np.sqrt(0.51), len(model))
        low, high = interval(resample(scores, targets, speakers, Costs(), 200)[:, 0])
        covered.append(low <= 100 * norm.cdf(-1) <= high)
    assert 0.88 <= np.mean(covered) <= 0.995
