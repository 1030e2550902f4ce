import numpy as np
import pytest
from helpers import draw, log_densities, random_gmm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

from svtk.errors import InputError
from svtk.gmm import training
from svtk.gmm.adaptation import Partition, map_means, part_statistics, whole_statistics
from svtk.gmm.model import Gmm
from svtk.gmm.scoring import AdaptedModels
from svtk.gmm.statistics import accumulate

cases = given(st.integers(0, 1 << 30), st.integers(1, 20), st.integers(1, 11))


def problem(seed, size, dim, count=1500):
    rng = np.random.default_rng(seed)
    gmm = random_gmm(rng, size, dim)
    return rng, gmm, draw(rng, gmm, count)


@pytest.mark.filterwarnings("ignore:Best performing")
def test_likelihoods_and_an_em_step_match_scikit_learn():
    _, gmm, frames = problem(0, 11, 6, 5000)
    start = {"weights_init": gmm.weights, "means_init": gmm.means, "precisions_init": 1 / gmm.variances}
    oracle = GaussianMixture(11, covariance_type="diag", max_iter=1, reg_covar=0, **start).fit(frames.astype(float))
    ours = training.update(gmm, accumulate(gmm, [frames]))
    np.testing.assert_allclose(ours.weights, oracle.weights_, rtol=1e-5)
    np.testing.assert_allclose(ours.means, oracle.means_, atol=1e-5)
    np.testing.assert_allclose(ours.variances, oracle.covariances_, rtol=1e-4)
    np.testing.assert_allclose(ours.log_likelihoods(frames), oracle.score_samples(frames.astype(float)), atol=1e-4)


@cases
def test_em_never_lowers_the_likelihood(seed, size, dim):
    rng, _, frames = problem(seed, size, dim)
    gmm, history = random_gmm(rng, size, dim), []
    for _ in range(6):
        stats = accumulate(gmm, [frames])
        history.append(stats.log_likelihood / stats.frames)
        gmm = training.update(gmm, stats, min_count=0)
    assert np.diff(history).min() > -1e-5
    assert history[-1] > history[0]


@cases
def test_shards_sum_to_the_whole(seed, size, dim):
    rng, gmm, frames = problem(seed, size, dim)
    utterances = np.split(frames, np.sort(rng.choice(np.arange(1, 1500), 5, replace=False)))
    whole, summed = accumulate(gmm, utterances), accumulate(gmm, utterances[4:]) + accumulate(gmm, utterances[:4])
    for name, value in vars(whole).items():
        np.testing.assert_allclose(getattr(summed, name), value, rtol=1e-12, atol=1e-10)
    np.testing.assert_allclose(whole.counts.sum(), 1500, rtol=1e-5)


@cases
def test_top_c_scores_follow_the_formula_and_all_components_equal_full_scoring(seed, size, dim):
    rng, gmm, frames = problem(seed, size, dim, 2100)
    means = gmm.means + rng.normal(0, 0.3, (11, size, dim))
    chosen = rng.permutation(11)[:9]
    base = log_densities(gmm.weights, gmm.means, gmm.variances, frames)
    for top_c in (0, size, 3):
        kept = np.argsort(-base)[:, : top_c or size]

        def likelihood(densities, kept=kept):
            return logsumexp(np.take_along_axis(densities, kept, 1), axis=1).mean()

        expected = [likelihood(log_densities(gmm.weights, means[k], gmm.variances, frames)) for k in chosen]
        scores = AdaptedModels(gmm, means, top_c).score(frames, chosen)
        np.testing.assert_allclose(scores, np.array(expected) - likelihood(base), atol=2e-4 if top_c == 3 else 1e-5)


def test_map_is_an_em_step_on_all_the_files_with_16_imagined_frames_at_each_mean():
    """The components are far apart, so each frame belongs to one, and scikit-learn's EM step is the oracle."""
    rng = np.random.default_rng(1)
    gmm = Gmm(np.array([0.7, 0.29, 0.01]), 40 * np.eye(3), rng.uniform(0.5, 2, (3, 3)))
    frames = draw(rng, gmm, 1000) + 1
    start = {"weights_init": gmm.weights, "means_init": gmm.means, "precisions_init": 1 / gmm.variances}
    oracle = GaussianMixture(3, covariance_type="diag", **start).fit(np.vstack([frames, gmm.means.repeat(16, 0)]))
    ours = map_means(gmm, whole_statistics(gmm, np.split(frames, [7, 900])))
    np.testing.assert_allclose(ours, oracle.means_, atol=1e-4)


@pytest.mark.parametrize("partition", [Partition(10, 3, True), Partition(7, whole=True, shuffle=False)])
def test_the_parts_statistics_sum_to_the_whole(partition):
    rng, gmm, frames = problem(2, 6, 4, 9001)
    parts, whole = part_statistics(gmm, frames, partition, rng), whole_statistics(gmm, [frames])
    assert len(parts) == partition.parts * partition.repeats + 1
    for total in (*parts[:-1].reshape(partition.repeats, -1, 6, 5).sum(1), parts[-1]):
        np.testing.assert_allclose(total, whole, rtol=1e-4, atol=1e-2)
    in_order = np.allclose(parts[0], whole_statistics(gmm, [frames[:1286]]), atol=1e-2)
    assert in_order != partition.shuffle


def test_a_part_with_no_frames_is_refused():
    rng, gmm, frames = problem(2, 6, 4, 9)
    with pytest.raises(InputError, match="a part would have no frames"):
        part_statistics(gmm, frames, Partition(10), rng)


def test_features_far_from_zero_give_the_right_variances(rng):
    frames = (rng.normal(size=(20000, 3)) + 10000 + rng.choice([-10, 10], (20000, 1))).astype(np.float32)
    gmm = training.initialise(frames, 2, passes=20, variance_floor=1e-4)
    np.testing.assert_allclose(gmm.variances, 1, atol=0.05)
    np.testing.assert_allclose(np.sort(gmm.means[:, 0]), [9990, 10010], atol=0.05)


def test_too_few_frames_are_refused_and_identical_ones_give_a_finite_model(rng):
    with pytest.raises(InputError, match=r"64 components .* found 50"):
        training.initialise(rng.normal(size=(50, 3)), 64)
    frames = np.full((1000, 3), 2.5, np.float32)
    gmm = training.initialise(frames, 64)
    assert gmm.size == 64
    assert np.isfinite(gmm.log_likelihoods(frames)).all()


def test_a_starved_component_is_reseeded_where_the_data_is(rng):
    gmm = Gmm(np.full(2, 0.5), np.array([[0.0], [500.0]]), np.ones((2, 1)))
    updated = training.update(gmm, accumulate(gmm, [rng.normal(size=(1000, 1))]))
    assert np.abs(updated.means).max() < 1
    assert updated.means[0] != updated.means[1]


def test_the_starting_sample_depends_on_the_seed_and_not_on_the_order(rng):
    utterances = [(f"u{i}", rng.normal(size=(100, 2))) for i in range(30)]
    sample = training.sample_frames(utterances, 200, seed=1)
    assert sample.shape == (200, 2)
    np.testing.assert_array_equal(sample, training.sample_frames(utterances[::-1], 200, seed=1))
    assert not np.array_equal(sample, training.sample_frames(utterances, 200, seed=2))
