"""The calibration, on made-up trials whose true log-likelihood ratios are known."""

from dataclasses import replace

import numpy as np
import pytest

from svtk import measure
from svtk.system.calibration.evidence import Evidence, Roles
from svtk.system.calibration.fusion import FitSettings, fit_fusion
from svtk.system.training import calibrate
from svtk.system.verdict import finding_of

ROLES = Roles(np.array([1]), np.array([False]))


def trials(rng, count):
    """Targets lie further from impostors the longer the sides are. Shared noise raises both, and lowers both SNRs."""
    targets, shared = rng.random(count) < 0.3, rng.random(count) < 0.25
    noise, one_sided = shared * rng.uniform(1, 3, count), ~shared * (rng.random(count) < 0.2) * rng.uniform(1, 3, count)
    sides = np.array([
        np.column_stack([rng.uniform(0, 3, count), 40 - 10 * level + rng.normal(0, 1, count), rng.normal(size=count)])
        for level in (noise, noise + one_sided)
    ])  # fmt: skip
    gap = 1.5 / np.sqrt(np.exp(-sides[..., 0]).sum(0))
    clean = rng.normal(gap * targets)
    return Evidence((clean + noise)[:, None], sides), targets, shared, gap * (clean - gap / 2)


@pytest.fixture(scope="module")
def fusion():
    evidence, targets, *_ = trials(np.random.default_rng(3), 20000)
    return fit_fusion(evidence, targets, np.ones(len(targets)), ROLES, FitSettings(inside=99, quality_penalty=0.002))


def test_ratios_are_nearly_as_good_as_the_true_ones_and_shared_channels_let_nobody_in(fusion):
    evidence, targets, shared, true = trials(np.random.default_rng(1), 20000)
    (ratios, outside), short = fusion.ratios(evidence), evidence.sides[..., 0].min(0) < 0.5
    for rows in (shared, ~shared, short, ~short):
        assert measure(ratios[rows], targets[rows]).cllr < measure(true[rows], targets[rows]).cllr + 0.08
    assert np.mean(ratios[shared & ~targets] > np.log(9.9)) < 0.02 and outside.mean() < 0.02
    scores = evidence.scores[~targets, 0]
    assert np.mean(scores[shared[~targets]] > np.percentile(scores[~shared[~targets]], 99)) > 0.3


def test_the_order_of_the_sides_does_not_matter(fusion):
    evidence = trials(np.random.default_rng(2), 200)[0]
    np.testing.assert_allclose(fusion.ratios(evidence), fusion.ratios(evidence._replace(sides=evidence.sides[::-1])))


def test_a_branch_beside_a_network_gets_less_weight_for_a_higher_penalty():
    evidence, targets, _, true = trials(rng := np.random.default_rng(4), 4000)
    both = evidence._replace(scores=true[:, None] + rng.normal(size=(4000, 2)))
    roles = Roles(np.array([1]), np.array([True, False]))
    even, led = (fit_fusion(both, targets, np.ones(4000), roles, FitSettings(gmm_penalty=each)) for each in (1e-3, 0.1))
    assert even.linear.weights[0] == pytest.approx(even.linear.weights[1], rel=0.3)
    assert 0 < led.linear.weights[0] < led.linear.weights[1] / 4


def test_products_learn_a_shift_that_two_sides_get_by_being_unusual_in_the_same_way(rng):
    targets, sides = rng.random(8000) < 0.5, rng.uniform(1, 3, (2, 8000, 3))
    true = 2 * rng.normal(2 * targets) - 2
    evidence = Evidence((true + 3 * (sides[..., 1] - 2).prod(0))[:, None], sides)

    def error(**settings):
        fusion = fit_fusion(evidence, targets, np.ones(8000), ROLES, FitSettings(**settings))
        return np.std(fusion.ratios(evidence, guarded=False)[0] - true)

    assert error(product_penalty=1e-5) < 0.2 and error() > 0.7


def test_a_stored_calibration_without_products_gives_the_same_ratios(fusion):
    evidence = trials(np.random.default_rng(2), 200)[0]
    shorter = replace(fusion, linear=replace(fusion.linear, weights=fusion.linear.weights[: -len(ROLES.fused)]))
    np.testing.assert_allclose(shorter.ratios(evidence), fusion.ratios(evidence), atol=1e-3)


@pytest.mark.parametrize("option", ["first_weight", "shared_weight"])
def test_a_weight_pulls_the_calibration_towards_its_trials(option, rng, monkeypatch):
    """The scores of the first corpus, or of the shared channels, are all too high by 2."""
    targets, corpora, shared = rng.random((3, 8000)) < 0.5
    raised = ~corpora if option == "first_weight" else shared
    true = 2 * rng.normal(2 * targets) - 2
    evidence = Evidence((true + 2 * raised)[:, None], rng.uniform(1, 3, (2, 8000, 3)))
    made = calibrate.BandTrials(evidence, targets, corpora.astype(int), shared, None, np.full(8000, "cropped"), None)
    monkeypatch.setattr(calibrate, "roles", lambda system, wide: ROLES)

    def excess(weight):
        fusion = made.fit(None, False, FitSettings(**{option: weight}))
        return np.mean((fusion.ratios(evidence, guarded=False)[0] - true)[raised])

    assert excess(0.001) == pytest.approx(2, abs=0.2) and excess(1000) == pytest.approx(0, abs=0.2)
    assert 0.5 < excess(1) < 1.2


def test_only_two_strange_sides_lie_outside_and_they_keep_their_order_below_zero(fusion):
    usual, long, strange = [2.9, 40, 0], [9, 40, 0], [2.9, 40, 9]
    scores = np.linspace(-5, 9, 8)[:, None]

    def ratios(first, second, own=fusion):
        return own.ratios(Evidence(scores, np.tile(np.array([first, second], float)[:, None], (1, 8, 1))))

    for pair in (usual, usual), (long, long), (usual, strange):
        assert ratios(*pair)[0][-1] > 5 and not ratios(*pair)[1].any()
    held, outside = ratios(strange, strange)
    assert outside.all() and (np.diff(held) > 0).all() and held.max() < 0
    assert fusion.domain.strangest(np.array([[strange], [strange]])) == 2
    assert fusion.domain.including(np.array([strange] * 3)).distances(np.array(strange)) < 1


@pytest.mark.parametrize(
    ("llr", "accepted", "outside", "finding"),
    [
        (3, True, False, "same"),
        (3, False, False, "inconclusive"),
        (0.5, True, False, "inconclusive"),
        (-3, False, False, "inconclusive"),
        (-6, False, False, "different"),
        (-6, False, True, "inconclusive"),
    ],
)
def test_a_finding_needs_evidence_whatever_the_threshold(llr, accepted, outside, finding):
    assert finding_of(llr, accepted, outside) == finding
