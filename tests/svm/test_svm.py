import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize
from scipy.spatial.distance import cdist, pdist
from sklearn.svm import SVC

from svtk.errors import InputError
from svtk.svm import membership
from svtk.svm.kernels import NAMES
from svtk.svm.membership import FUNCTIONS, Fuzziness, centre_distances
from svtk.svm.solvers import solve_fuzzy
from svtk.svm.training import Background, Settings, collect


@pytest.fixture
def data(rng):
    return (rng.normal(mean, 1, (count, 5)).astype(np.float32) for mean, count in ((0.7, 12), (0, 30), (0.3, 9)))


def scores(positives, background, tests, **settings):
    svms = collect([("m", [Background(background, Settings(**settings)).train(positives)])])
    return np.array([svms.score(test, np.array([0]))[0, 0] for test in tests])


@pytest.mark.parametrize("kernel", NAMES)
def test_each_kernel_scores_as_scikit_learn_does_from_the_raw_vectors(data, kernel):
    positives, background, tests = data
    dot = 1 / (background.astype(float) ** 2).sum(1).mean()
    gamma = {"radial": 1 / (2 * np.median(pdist(background)) ** 2), "rbf": 1 / background.var(0).sum()}.get(kernel, dot)
    form = {"linear": {"degree": 1}, "quadratic": {"degree": 2, "coef0": 1}, "polynomial": {"degree": 3, "coef0": 1}}
    oracle = SVC(kernel="poly" if kernel in form else "rbf", gamma=gamma, C=10, tol=1e-7, **form.get(kernel, {}))
    oracle.fit(np.vstack([positives, background]), [1] * 12 + [-1] * 30)
    ours = scores(positives, background, tests, kernel=kernel)
    np.testing.assert_allclose(ours, oracle.decision_function(tests), atol=1e-3)
    np.testing.assert_allclose(
        scores(*(1000 * x for x in (positives, background, tests)), kernel=kernel), ours, atol=1e-3
    )


def test_the_normalised_kernel_divides_by_the_training_deviation(data):
    positives, background, tests = data
    training = np.vstack([positives[:1], background])
    mean, deviation = training.mean(0), training.std(0) * np.sqrt(5)
    oracle = SVC(kernel="linear", C=10, tol=1e-7).fit((training - mean) / deviation, [1] + [-1] * 30)
    ours = scores(positives[:1], background, tests, standardise=True)
    np.testing.assert_allclose(ours, oracle.decision_function((tests - mean) / deviation), atol=1e-3)


@pytest.mark.parametrize("kernel", NAMES)
def test_memberships_of_1_give_the_plain_svm(data, kernel):
    data = list(data)
    ones = Fuzziness("gauss2mf", (1, 0, 1, 1), classes="both")
    np.testing.assert_allclose(scores(*data, kernel=kernel, fuzziness=ones), scores(*data, kernel=kernel), atol=1e-4)


@pytest.fixture
def dual(rng):
    vectors, labels = rng.normal(size=(14, 3)), np.repeat([1.0, -1.0], 7)
    return np.exp(-0.3 * ((vectors[:, None] - vectors) ** 2).sum(2)), labels, rng.uniform(0.05, 1, 14)


def test_the_fuzzy_solution_is_that_of_a_general_qp_solver(dual):
    kernel, labels, memberships = dual
    q = kernel * np.outer(labels, labels)
    oracle = minimize(
        lambda a: a @ q @ a / 2 - a.sum(), np.zeros(14), jac=lambda a: q @ a - 1, method="SLSQP",
        bounds=[(0, 2 * s) for s in memberships], constraints=LinearConstraint(labels, 0, 0), options={"ftol": 1e-14},
    ).x  # fmt: skip
    assert np.isclose(oracle, 2 * memberships).any()
    np.testing.assert_allclose(solve_fuzzy(kernel, labels, 2, memberships)[0] * labels, oracle, atol=1e-4)


def test_a_membership_of_0_equals_removing_the_row(dual):
    kernel, labels, memberships = dual
    memberships[[1, 8]] = 0
    kept = memberships > 0
    coefficients, bias = solve_fuzzy(kernel, labels, 2, memberships)
    expected, expected_bias = solve_fuzzy(kernel[kept][:, kept], labels[kept], 2, memberships[kept])
    np.testing.assert_allclose(kernel @ coefficients + bias, kernel[:, kept] @ expected + expected_bias)


@pytest.mark.parametrize(
    ("name", "parameters", "distances", "values"),
    [
        ("gaussmf", (0.5, 0), [0, 0.5, 1], [1, 0.606531, 0.135335]),
        ("gbellmf", (0.5, 2, 0), [0, 0.5, 1], [1, 1 / 2, 1 / 17]),
        ("gauss2mf", (0.1, 0.2, 0.2, 0.6), [0.1, 0.2, 0.4, 1], [0.606531, 1, 1, 0.135335]),
        ("sigmf", (-2 * np.log(3), 0.5), [0, 0.5, 1], [3 / 4, 1 / 2, 1 / 4]),
        ("psigmf", (2 * np.log(3), 0, -2 * np.log(3), 0.5), [0, 0.5, 1], [3 / 8, 3 / 8, 9 / 40]),
    ],
)
def test_membership_functions_give_values_worked_out_by_hand(name, parameters, distances, values):
    np.testing.assert_allclose(getattr(membership, name)(np.array(distances), *parameters), values, atol=1e-6)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_an_outlier_gets_a_low_membership_under_each_functions_defaults(rng, function):
    vectors = rng.normal(size=(10, 50))
    vectors[3] += 4
    memberships = Fuzziness(function).of_class(vectors @ vectors.T)
    assert memberships[3] == 0
    assert np.delete(memberships, 3).min() > 0.7


def test_fuzzy_c_means_finds_the_mean_or_the_clusters(rng):
    vectors = rng.normal(size=(20, 4)) + np.repeat([[0], [50]], 10, axis=0)
    for centres, means in ((1, vectors.mean(0)), (2, np.repeat(vectors.reshape(2, 10, 4).mean(1), 10, axis=0))):
        expected = np.linalg.norm(vectors - means, axis=1)
        np.testing.assert_allclose(centre_distances(vectors @ vectors.T, centres), expected, atol=0.01)


@pytest.mark.parametrize("rows", [[0], [0, 0], [0, 1]])
@pytest.mark.parametrize("centres", [1, 3])
def test_one_or_two_positives_give_a_sound_model(data, rows, centres):
    positives, background, _ = data
    positives = positives[rows] + 3
    fuzzy = scores(
        positives, background, [*positives, *background], kernel="radial", fuzziness=Fuzziness(centres=centres)
    )
    assert fuzzy[: len(rows)].min() > 0 > fuzzy[len(rows) :].max()


def test_parameters_that_leave_no_vector_are_refused(data):
    with pytest.raises(InputError, match="leaves no vector"):
        scores(*data, fuzziness=Fuzziness("gaussmf", (0.01, 9)))


def test_background_support_vectors_are_stored_once(data):
    positives, background, _ = data
    shared = Background(background, Settings("radial"))
    svms = collect((f"m{i}", [shared.train(positives[i : i + 1])]) for i in range(12))
    assert len(svms.pool) <= 42 < svms.support_counts.sum()


def test_tests_scored_together_get_the_kernel_sums_of_their_own_models(rng):
    """A test with one model gathers its few support vectors, and those with more share a pass over the pool."""
    machines = [
        Background(rng.normal(size=(6, 12)), Settings("radial")).train(rng.normal(1, 1, (3, 12))) for _ in range(9)
    ]
    kernel = machines[0].kernel
    svms = collect((str(number), [machine._replace(kernel=kernel)]) for number, machine in enumerate(machines))
    tests = [(rng.normal(size=(n % 3 + 1, 12)), rng.permutation(9)[:n]) for n in (1, 9, 5, 1, 7, 8, 1, 4)]
    for (parts, chosen), found in zip(tests, svms.score_many(tests), strict=True):
        for machine, (score,) in zip((machines[k] for k in chosen), found, strict=True):
            values = np.exp(-kernel.gamma * cdist(parts, machine.support, "sqeuclidean"))
            assert score == pytest.approx(values.mean(0) @ machine.coefficients + machine.bias, abs=1e-4)
