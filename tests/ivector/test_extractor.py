"""The total-variability model, against dense float64 formulas."""

from itertools import pairwise

import numpy as np
import pytest
from helpers import draw, log_densities, random_gmm
from scipy.linalg import subspace_angles
from scipy.special import softmax
from scipy.stats import multivariate_normal

from svtk.errors import InputError
from svtk.gmm.adaptation import whole_statistics
from svtk.ivector import packed, training
from svtk.ivector.extractor import Extractor, whiten_statistics
from svtk.ivector.training import accumulate, start_from_pca, train_extractor, update


def simulate(rng, count=300, size=6, dim=4, rank=3):
    """A true matrix, and whitened statistics that follow the model."""
    matrix, counts = rng.normal(0, 0.4, (size, dim, rank)), rng.gamma(1, 10, (count, size, 1))
    first = counts * np.einsum("mdr,nr->nmd", matrix, rng.normal(size=(count, rank)))
    first += np.sqrt(counts) * rng.normal(size=first.shape)
    return matrix, np.concatenate([first, counts], axis=2).astype(np.float32)


@pytest.mark.parametrize("count", [1, 9])
@pytest.mark.parametrize("rank", [1, 4, 7])
def test_an_ivector_is_the_least_squares_solution_over_the_frames(rng, count, rank):
    ubm = random_gmm(rng)
    matrix, utterances = rng.normal(size=(5, 3, rank)), [draw(rng, ubm, 40) for _ in range(count)]
    statistics = np.array([whole_statistics(ubm, [frames]) for frames in utterances])
    found = Extractor(matrix).extract(whiten_statistics(ubm, statistics))
    for frames, vector in zip(utterances, found, strict=True):
        roots = np.sqrt(softmax(log_densities(ubm.weights, ubm.means, ubm.variances, frames), axis=1))[..., None]
        targets = roots * (frames[:, None] - ubm.means) / np.sqrt(ubm.variances)
        design = np.vstack([(roots[..., None] * matrix).reshape(-1, rank), np.eye(rank)])
        expected = np.linalg.lstsq(design, np.append(targets, np.zeros(rank)))[0]
        np.testing.assert_allclose(vector, expected, atol=1e-4)


def test_the_objective_is_a_ratio_of_gaussian_densities(rng):
    matrix, statistics = simulate(rng, 5)
    expected = 0
    for entry in statistics.astype(float):
        offsets, noise = (entry[:, :-1] / entry[:, -1:]).ravel(), np.diag(np.repeat(1 / entry[:, -1], 4))
        flat = matrix.reshape(24, 3)
        expected += multivariate_normal(cov=flat @ flat.T + noise).logpdf(offsets)
        expected -= multivariate_normal(cov=noise).logpdf(offsets)
    assert accumulate(Extractor(matrix), [statistics]).gain == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("rank", [2, 3, 9])
def test_em_never_lowers_the_objective(rng, rank):
    _, statistics = simulate(rng)
    extractor, objectives = Extractor(rng.normal(size=(6, 4, rank))), []
    for _ in range(12):
        sums = accumulate(extractor, [statistics])
        objectives.append(sums.objective)
        extractor = update(extractor, sums)
    assert all(after > before - 1e-6 for before, after in pairwise(objectives))
    assert objectives[-1] > objectives[0] + 0.1


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_training_finds_the_true_subspace_and_a_prior_that_fits(rng, dtype):
    matrix, statistics = simulate(rng, 2000)
    extractor = train_extractor(statistics.astype(dtype), 3, 3)
    assert subspace_angles(extractor.matrix.reshape(24, 3), matrix.reshape(24, 3)).max() < 0.05
    moment = accumulate(extractor, [statistics]).moment / len(statistics)
    np.testing.assert_allclose(packed.unpack(moment, 3), np.eye(3), atol=0.005)


def test_the_start_is_a_pca_and_sees_a_bounded_sample(rng, monkeypatch):
    matrix, statistics = simulate(rng, 1000)
    monkeypatch.setattr(training, "PCA_UTTERANCES", 500)
    start = start_from_pca(statistics, 3).matrix
    np.testing.assert_array_equal(start, start_from_pca(statistics[::2], 3).matrix)
    assert subspace_angles(start.reshape(24, 3), matrix.reshape(24, 3)).max() < 0.25


def test_shards_sum_to_the_whole(rng):
    matrix, statistics = simulate(rng)
    extractor = Extractor(matrix)
    sums = accumulate(extractor, [statistics[:1]])
    sums += accumulate(extractor, [statistics[1:70], statistics[70:]])
    for name, whole in vars(accumulate(extractor, [statistics])).items():
        np.testing.assert_allclose(getattr(sums, name), whole, rtol=1e-4, atol=1e-2)


def test_a_component_with_no_frames_stays_finite_and_an_hour_stays_exact(rng):
    _, statistics = simulate(rng)
    statistics[:, 2] = 0
    statistics[0] *= 6000
    extractor = train_extractor(statistics, 12, 4)
    assert not extractor.matrix[2].any()
    flat, counts = extractor.matrix.reshape(24, 12).astype(float), np.repeat(statistics[0, :, -1], 4)
    expected = np.linalg.solve(np.eye(12) + flat.T * counts @ flat, flat.T @ statistics[0, :, :-1].ravel())
    np.testing.assert_allclose(extractor.extract(statistics)[0], expected, rtol=1e-3, atol=1e-3)


def test_a_rank_above_the_span_is_refused(rng):
    _, statistics = simulate(rng, 10)
    with pytest.raises(InputError, match="rank 11 is more than 10 utterances"):
        start_from_pca(statistics, 11)
    with pytest.raises(InputError, match="rank 25 is more than 100 utterances of 6 x 4"):
        start_from_pca(np.tile(statistics, (10, 1, 1)), 25)
    with pytest.raises(InputError, match="the 10 directions that the statistics span"):
        start_from_pca(np.tile(statistics, (10, 1, 1)), 11)
    assert np.isfinite(train_extractor(statistics, 10, 10).extract(statistics)).all()
