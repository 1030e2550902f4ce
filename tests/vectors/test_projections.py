import tracemalloc

import numpy as np
import pytest
from scipy.linalg import eigh, subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from svtk.errors import InputError
from svtk.vectors import axes
from svtk.vectors.projections import train_lda, train_nap, train_wccn


@pytest.fixture(autouse=True, params=[axes.BLOCK_VALUES, 700], ids=["one block", "many blocks"])
def block_size(request, monkeypatch):
    monkeypatch.setattr(axes, "BLOCK_VALUES", request.param)


def classes(rng, sizes, dim):
    index = np.repeat(np.arange(len(sizes)), sizes)
    vectors = 2 * rng.normal(size=(len(sizes), dim))[index] + rng.normal(size=(len(index), dim)) * rng.uniform(
        0.5, 3, dim
    )
    means = np.array([vectors[index == k].mean(0) for k in index])
    return vectors.astype(np.float32), [f"c{k}" for k in index], vectors - means, means - vectors.mean(0)


@pytest.mark.parametrize("rank", [None, 2])
def test_flda_spans_the_same_space_as_scikit_learns(rng, rank):
    vectors, labels, _, _ = classes(rng, [30, 50, 20, 40, 25], 8)
    oracle = LinearDiscriminantAnalysis(solver="eigen").fit(vectors.astype(float), labels).scalings_[:, : rank or 4]
    ours = train_lda(vectors, labels, 1e-7, rank).basis.T
    assert ours.shape == oracle.shape
    assert subspace_angles(ours, oracle).max() < 1e-3


def test_flda_in_the_span_of_the_data_solves_the_regularised_problem(rng):
    vectors, labels, within, between = classes(rng, [4, 5, 3, 6], 60)
    ridge = 0.5 * (within**2).mean()
    expected = eigh(between.T @ between, within.T @ within / len(within) + ridge * np.eye(60))[1][:, ::-1]
    for ours, theirs in zip(train_lda(vectors, labels, 0.5).basis, expected.T[:3], strict=True):
        assert subspace_angles(ours[:, None], theirs[:, None])[0] < 1e-3


def test_flda_makes_no_square_matrix_of_a_supervectors_size(rng):
    vectors, labels, _, _ = classes(rng, [5] * 10, 9984)
    tracemalloc.start()
    train_lda(vectors, labels, 1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9984**2 * 4 / 10


@pytest.mark.parametrize(("sizes", "cause"), [([9], "at least two classes"), ([1, 1, 1], "vary within a class")])
def test_flda_names_what_its_classes_lack(rng, sizes, cause):
    with pytest.raises(InputError, match=cause):
        train_lda(*classes(rng, sizes, 6)[:2], 1.0)


@pytest.mark.parametrize("dim", [10, 130])
def test_nap_removes_the_leading_within_class_directions(rng, dim):
    order = rng.permutation(100)
    vectors, labels, within, _ = (np.array(each)[order] for each in classes(rng, [20, 3, 70, 1, 6], dim))
    nuisance = np.linalg.svd(within)[2][:3]
    centred = vectors - vectors.mean(0)
    expected = centred - centred @ nuisance.T @ nuisance
    np.testing.assert_allclose(train_nap(vectors, labels, 3).apply(vectors), expected, atol=1e-3)


def test_wccn_whitens_the_within_class_covariance(rng):
    vectors, labels, within, _ = classes(rng, [40] * 5, 6)
    wccn = train_wccn(vectors, labels, 1e-4)
    covariance = np.cov(wccn.apply(within + wccn.mean).T)
    np.testing.assert_allclose(covariance / covariance[0, 0], np.eye(6), atol=5e-3)


@pytest.mark.parametrize("spare", [None, 10])
@pytest.mark.parametrize("shape", [(200, 40), (40, 200)])
def test_principal_axes_are_those_of_a_singular_value_decomposition(rng, shape, spare):
    rows = (rng.normal(size=shape) * 0.8 ** np.arange(shape[1])).astype(np.float32)
    _, values, expected = np.linalg.svd(rows.astype(float))
    variances, found, _ = axes.principal_axes(rows, 5, spare)
    np.testing.assert_allclose(variances, values[:5] ** 2 / len(rows), rtol=1e-4)
    np.testing.assert_allclose(np.abs(found @ expected[:5].T), np.eye(5), atol=1e-3)
    assert len(axes.principal_axes(np.tile(rows[:3], (9, 1)), 5, spare)[1]) == 3
    assert not len(axes.principal_axes(np.zeros_like(rows), 5, spare)[1])
