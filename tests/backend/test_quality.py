"""The calibration, on made-up trials whose true log-likelihood ratios are known."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from svtk.backend.forest import CHOICES, TREES, train_forest
from svtk.backend.quality import Observed, train_quality_calibration
from svtk.metrics.measure import measure


def trials(rng, count):
    """Targets lie further from impostors the longer the sides are. Shared noise raises both, and lowers both SNRs."""
    targets, channels = rng.random(count) < 0.3, np.where(rng.random(count) < 0.25, rng.integers(40, size=count), -1)
    noise = np.where(channels >= 0, 1 + channels / 20, 0)
    one_sided = (channels < 0) * (rng.random(count) < 0.2) * rng.uniform(1, 3, count)
    known, unknown = (
        np.column_stack([rng.uniform(0, 3, count), 40 - 10 * level + rng.normal(0, 1, count)])
        for level in (noise, noise + one_sided)
    )
    gap = 1.5 * np.sqrt(1 / (np.exp(-known[:, 0]) + np.exp(-unknown[:, 0])))
    clean = rng.normal(gap * targets)
    seen = Observed((clean + noise)[:, None], np.empty((count, 0)), known, unknown)
    return seen, targets, channels, gap * (clean - gap / 2)


@pytest.fixture(scope="module")
def calibration():
    return train_quality_calibration(*trials(np.random.default_rng(3), 20000)[:3])


def test_ratios_are_nearly_as_good_as_the_true_ones_and_shared_channels_let_nobody_in(calibration):
    seen, targets, channels, true = trials(np.random.default_rng(1), 20000)
    ratios, trust, _ = calibration.apply(seen)
    shared, short = channels >= 0, seen.duration() < 0.3
    for rows in (shared, ~shared, short, ~short):
        assert measure(ratios[rows], targets[rows]).cllr < measure(true[rows], targets[rows]).cllr + 0.06
    assert np.mean(ratios[shared & ~targets] > np.log(9.9)) < 0.02
    assert np.mean(seen.scores[shared & ~targets, 0] > np.percentile(seen.scores[~shared & ~targets], 99)) > 0.3
    assert np.mean(trust < 1) < 0.03 and trust[~shared].mean() > 0.99


def test_a_ratio_rises_with_its_score_however_low_that_is():
    """A twentieth of the true speakers score like the worst impostors, which flattens the low end."""
    seen, targets, channels, _ = trials(rng := np.random.default_rng(4), 6000)
    seen.scores[targets & (rng.random(len(targets)) < 0.05)] = -4
    calibration = train_quality_calibration(seen, targets, channels)
    scores, sides = np.linspace(-30, 10, 81), np.tile([2.5, 40], (81, 1))
    steps = np.diff(calibration.apply(Observed(scores[:, None], np.empty((81, 0)), sides, sides))[0])
    assert 0 < steps[0] < steps[-1] / 2 and steps.min() > 0


def test_the_order_of_the_sides_does_not_matter(calibration):
    seen = trials(np.random.default_rng(2), 200)[0]
    swapped = seen._replace(known=seen.unknown, unknown=seen.known)
    np.testing.assert_allclose(calibration.apply(seen)[0], calibration.apply(swapped)[0])


def test_a_strange_side_shrinks_the_ratio_but_a_long_one_does_not(calibration):
    sides = np.array([[2.9, 40], [9.0, 40], [2.9, 70], [2.9, 200], [-4.0, 40]])
    ratios, trust, strangest = calibration.apply(Observed(np.full((5, 1), 6.0), np.empty((5, 0)), sides, sides))
    assert ratios[0] > 5 and trust[:2].tolist() == [1, 1] and ratios[1] == pytest.approx(ratios[0], rel=0.1)
    assert ratios[0] / 2 > ratios[2] > ratios[3] > 0 and ratios[3] < 0.1 and trust[4] < 0.1
    assert strangest[2:].tolist() == [1, 1, 0]


def test_the_forest_predicts_what_scikit_learn_does(rng):
    inputs, others, weights = rng.normal(size=(600, 15)), rng.normal(0, 2, (5000, 15)), rng.uniform(0.5, 2, 600)
    wanted = np.sin(inputs[:, 0]) + inputs[:, 3] ** 2
    oracle = ExtraTreesRegressor(TREES, min_samples_leaf=7, max_features=CHOICES, random_state=0)
    expected = oracle.fit(inputs, wanted, weights).predict(others)
    np.testing.assert_allclose(train_forest(inputs, wanted, weights, 7).predict(others), expected, atol=1e-5)


def test_two_sides_that_are_odd_alike_lose_a_high_ratio_and_nothing_else(rng):
    """Each quality is within its range, but these two never went opposite ways on both sides of a trial."""

    def sides(count):
        level = rng.normal(size=(count, 1))
        return np.hstack([rng.uniform(0, 3, (count, 1)), level + rng.normal(0, 0.3, (count, 2))])

    targets = rng.random(6000) < 0.3
    seen = Observed(rng.normal(3.0 * targets)[:, None], np.empty((6000, 0)), sides(6000), sides(6000))
    calibration = train_quality_calibration(seen, targets, np.full(6000, -1))
    odd, opposite, usual = [2, 1.5, -1.5], [2, -1.5, 1.5], [2, 0, 0]
    scores, tested = np.array([[4.0], [4], [4], [-2]]), np.array([odd, opposite, usual, odd])
    ratios, trust, _ = calibration.apply(Observed(scores, np.empty((4, 0)), np.array([odd] * 4), tested))
    assert (
        ratios[0] == pytest.approx(1.5, abs=0.05)
        and ratios[1:3].min() > 5
        and ratios[3] < -5
        and trust[1:].tolist() == [1, 1, 1]
    )
