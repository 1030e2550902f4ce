import numpy as np
import pytest
from helpers import draw, load, log_densities, random_gmm, save, text
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from svtk.gmm.scoring import AdaptedModels
from svtk.stages.vectors import supervectors as stages
from svtk.vectors.taylor import taylor_orders

cases = given(st.integers(0, 1 << 30), st.integers(1, 5), st.integers(1, 4))


def problem(seed, size, dim, frames=60, models=1):
    rng = np.random.default_rng(seed)
    ubm = random_gmm(rng, size, dim)
    return ubm, ubm.means + rng.normal(0, 0.4, (models, size, dim)), draw(rng, ubm, frames)


@cases
def test_orders_1_to_3_match_finite_differences(seed, size, dim):
    ubm, means, frames = problem(seed, size, dim)
    ours = taylor_orders(AdaptedModels(ubm, means, 0), frames, np.array([0]), [1, 2, 3]).reshape(3, -1)
    h = 2e-3
    for column, unit in enumerate(np.eye(size * dim).reshape(-1, size, dim)):
        f = {
            k: logsumexp(log_densities(ubm.weights, means[0] + k * h * unit, ubm.variances, frames), axis=1).mean()
            for k in range(-2, 3)
        }
        first, second = (f[1] - f[-1]) / (2 * h), (f[1] - 2 * f[0] + f[-1]) / h**2
        third = (f[2] - 2 * f[1] + 2 * f[-1] - f[-2]) / (2 * h**3)
        np.testing.assert_allclose(ours[:, column], [first, second, third], atol=2e-4, rtol=1e-3)


@cases
def test_order_0_is_the_adapted_density_at_the_models_means(seed, size, dim):
    ubm, means, frames = problem(seed, size, dim)
    posteriors = softmax(log_densities(ubm.weights, ubm.means, ubm.variances, frames), axis=1)
    own = (posteriors.T @ frames + 16 * ubm.means) / (posteriors.sum(0)[:, None] + 16)
    parts = zip(ubm.weights, own, ubm.variances, strict=True)
    density = sum(w * multivariate_normal(m, np.diag(v)).pdf(means[0]) for w, m, v in parts)
    ours = taylor_orders(AdaptedModels(ubm, means, 0), frames, np.array([0]), [0])
    np.testing.assert_allclose(ours[0], np.log(density), atol=1e-4)


@given(st.integers(0, 1 << 30), st.sampled_from([0, 20, 4]))
def test_a_models_orders_are_a_mean_over_frames_whatever_else_is_asked_for(seed, top_c):
    """Many frames and models go through the kernel's blocks, which the small cases above never fill."""
    ubm, means, frames = problem(seed, 20, 7, frames=1300, models=10)
    chosen = np.array([9, 0, 3, 1, 2, 8, 7, 6, 5])
    together = taylor_orders(AdaptedModels(ubm, means, top_c), frames, chosen, [3, 1, 2])
    for row, own in zip(together, means[chosen], strict=True):
        alone = AdaptedModels(ubm, own[None], top_c)
        parts = [taylor_orders(alone, part, np.array([0]), [1, 2, 3])[0] for part in np.split(frames, 26)]
        np.testing.assert_allclose(row.reshape(3, -1), np.mean(parts, axis=0).reshape(3, -1)[[2, 0, 1]], atol=2e-5)


@pytest.mark.parametrize(("held", "passes"), [(1, 0), (1, 1 << 20), (4, 1 << 20), (100, 1 << 20)])
def test_the_stage_gives_each_pair_its_vector_in_the_lists_order_however_many_it_holds(toy, monkeypatch, held, passes):
    ubm, feats = toy
    monkeypatch.setattr(stages, "BATCH_BYTES", held * 4 * (ubm.means.size + ubm.size))
    monkeypatch.setattr(stages, "HELD_BYTES", passes)
    means = {f"m{n}": (ubm.means + 0.1 * n).astype(np.float32) for n in range(3)}
    tests = ["s0u0"] * 2 + ["s1u0", "s2u0"] * 3 + ["s3u0"]  # grouped, then interleaved, then alone
    pairs = [(f"m{n % 3}", test) for n, test in enumerate(tests)]
    files = save("means", means), "scp:feats.scp", text("pairs", *map(" ".join, pairs)), "ark:v.ark"
    stages.taylor_orders("ubm.npz", *files, order=[2, 0], top_c=0)
    found = load("ark:v.ark")
    assert list(found) == list(map(",".join, pairs))
    for (model, test), vector in zip(pairs, found.values(), strict=True):
        alone = taylor_orders(AdaptedModels(ubm, means[model][None], 0), feats[test], np.array([0]), [2, 0])
        np.testing.assert_allclose(vector, alone[0], atol=1e-6)
