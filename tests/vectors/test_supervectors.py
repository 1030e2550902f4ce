import numpy as np
import pytest
from helpers import draw, random_gmm
from scipy.stats import entropy, norm

from svtk.gmm.adaptation import map_means, whole_statistics
from svtk.gmm.model import Gmm
from svtk.ivector.extractor import whiten_statistics
from svtk.vectors.supervectors import supervectors, unit_length, unit_supervectors


def test_half_a_squared_distance_is_the_weighted_kl_divergence_of_the_components(rng):
    ubm, grid = random_gmm(rng), np.linspace(-25, 25, 5001)[:, None, None]
    a, b = rng.normal(ubm.means, 0.5, (2, *ubm.means.shape))
    # Dimensions are independent, so a component's divergence is the sum of theirs. Each is integrated numerically.
    divergences = entropy(*(norm.pdf(grid, means, np.sqrt(ubm.variances)) for means in (a, b))).sum(1)
    first, second, background = supervectors(ubm, np.vstack([a, b, ubm.means]))
    assert np.square(first - second).sum() / 2 == pytest.approx(ubm.weights @ divergences, rel=1e-4)
    assert not background.any()


def test_root_lengths_keep_each_components_direction_and_leave_an_unmoved_one_at_zero():
    ubm = Gmm(np.full(4, 0.25), np.ones((4, 2)), np.full((4, 2), 0.25))  # so that a block is the mean's shift
    shifts = np.array([[15, -20], [0, 0], [0, 0.25], [-1, 0]])
    rows = supervectors(ubm, np.vstack([1 + shifts, 1 + 4 * shifts]), root_lengths=True)
    expected = np.array([3, -4, 0, 0, 0, 0.5, -1, 0])
    np.testing.assert_allclose(rows, [expected, 2 * expected], atol=1e-6)


@pytest.mark.parametrize("root_lengths", [False, True])
def test_statistics_give_the_supervectors_of_their_map_means(rng, root_lengths):
    ubm = random_gmm(rng)
    statistics = whole_statistics(ubm, [draw(rng, ubm, 200) + 0.3])
    expected = unit_length(supervectors(ubm, map_means(ubm, statistics, 4), root_lengths))
    ours = unit_supervectors(ubm.weights, whiten_statistics(ubm, statistics)[None], 4, root_lengths)
    np.testing.assert_allclose(ours, expected, atol=1e-5)
