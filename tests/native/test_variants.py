"""Every variant of the kernels that this machine can run, against plain formulas at the recipes' dimensions."""

import ctypes
import platform
import shlex
import shutil
import subprocess
import sysconfig

import numpy as np
import pytest
import soxr
from helpers import ROOT, draw, log_densities, noise
from scipy import stats
from scipy.fft import dct
from scipy.special import logsumexp, softmax

from svtk import native
from svtk.audio.resampling import COMMON_RATIOS, change_rate
from svtk.augment.filters import convolve
from svtk.errors import InputError
from svtk.frontend import trajectories
from svtk.frontend.cepstra import cepstra
from svtk.frontend.settings import FrontEnd
from svtk.frontend.spectra import Stft
from svtk.frontend.speech import chunk_statistics
from svtk.gmm.adaptation import Partition, part_statistics, whole_statistics
from svtk.gmm.model import Gmm
from svtk.gmm.scoring import AdaptedModels
from svtk.gmm.statistics import accumulate, add_moments
from svtk.vectors.taylor import taylor_orders

SOURCES = ROOT / "svtk" / "native"
COMPILER = shlex.split(sysconfig.get_config_var("CC"))
shapes = pytest.mark.parametrize(("size", "dim"), [(256, 32), (256, 39), (512, 60), (70, 44), (1, 1)])


@pytest.fixture(scope="module", params=native.VARIANTS, ids=native.VARIANTS.get)
def variant(request, tmp_path_factory):
    """One that the processor lacks is compiled for it in plain C, which tests all but a few instructions."""
    lanes = request.param
    if lanes <= native.library.widest_lanes():
        return native.Kernels(lanes)
    if not shutil.which(COMPILER[0]):
        pytest.skip("needs the processor or a compiler")
    library = tmp_path_factory.mktemp("kernels") / "plain.so"
    names = f"-DLANES={lanes}", f"-DVARIANT(name)=name##_{native.VARIANTS[lanes]}"
    subprocess.run(
        [*COMPILER, "-shared", "-fPIC", "-w", *names, "-xc", SOURCES / "kernels.h", "-o", library], check=True
    )
    return native.Kernels(lanes, ctypes.CDLL(library))


@pytest.fixture
def kernels(variant, monkeypatch):
    monkeypatch.setattr(native, "kernels", variant)
    return variant


def problem(rng, size, dim, count):
    """Components that overlap as a UBM's do, so that a frame has both strong and faint posteriors."""
    gmm = Gmm(rng.dirichlet(np.full(size, 5.0)), rng.normal(3, 0.5, (size, dim)), rng.uniform(0.5, 2, (size, dim)))
    frames = draw(rng, gmm, count)
    return gmm, frames, log_densities(gmm.weights, gmm.means, gmm.variances, frames)


@shapes
def test_posteriors_and_the_top_components(kernels, rng, size, dim):
    gmm, frames, densities = problem(rng, size, dim, 41)
    np.testing.assert_allclose(gmm.log_likelihoods(frames), logsumexp(densities, axis=1), atol=1e-4)
    np.testing.assert_allclose(gmm.posteriors(frames), softmax(densities, axis=1), atol=3e-5)
    for keep in {min(5, size), min(20, size), size}:
        top, values = gmm.top_components(frames, keep)
        assert all(len(set(row)) == keep for row in top)
        np.testing.assert_allclose(values, -np.sort(-densities)[:, :keep], atol=2e-4)
        np.testing.assert_allclose(values, np.take_along_axis(densities, top, 1), atol=2e-4)


@shapes
def test_statistics(kernels, rng, size, dim):
    gmm, frames, densities = problem(rng, size, dim, 1075 if size < 100 else 101)
    g, y = softmax(densities, axis=1), frames - gmm.centre
    both, first = accumulate(gmm, [frames]), accumulate(gmm, [frames], second_order=False)
    np.testing.assert_allclose(both.second, g.T @ y**2, rtol=1e-4, atol=1e-4)
    for sums in both, first:
        np.testing.assert_allclose(sums.counts, g.sum(0), rtol=1e-4, atol=1e-5)
        np.testing.assert_allclose(sums.first, g.T @ y, rtol=1e-4, atol=1e-4)
        assert sums.log_likelihood == pytest.approx(logsumexp(densities, axis=1).sum(), rel=1e-6)


@shapes
def test_the_pass_for_statistics_finds_the_same_top_components(kernels, rng, size, dim):
    gmm, frames, _ = problem(rng, size, dim, 150)
    sums, keep = np.zeros((size, dim + 1)), min(7, size)
    np.testing.assert_equal(add_moments(gmm, frames, sums, keep)[1:], gmm.top_components(frames, keep))
    np.testing.assert_array_equal(sums, whole_statistics(gmm, [frames]))


@shapes
def test_statistics_of_parts(kernels, rng, size, dim):
    gmm, frames, densities = problem(rng, size, dim, 4200 if size < 100 else 101)
    g, z = softmax(densities, axis=1), np.column_stack([frames - gmm.centre, np.ones(len(frames))])
    found = part_statistics(gmm, frames, Partition(3, repeats=2, whole=True), np.random.default_rng(1))
    again, in_order = np.random.default_rng(1), np.arange(len(frames)) * 3 // len(frames)
    members = [labels == part for labels in (again.permutation(in_order) for _ in range(2)) for part in range(3)]
    np.testing.assert_allclose(found, [*(g[own].T @ z[own] for own in members), g.T @ z], rtol=1e-4, atol=2e-4)


def test_ties_and_overflow_leave_the_top_components_valid(kernels):
    gmm = Gmm(np.full(37, 1 / 37), np.zeros((37, 3)), np.ones((37, 3)))
    frames = np.array([[1, 2, 3], [1e19, 0, 0], [1e30, 0, 0], [np.nan, 0, 0]], np.float32)
    top, values = gmm.top_components(frames, 5)
    assert (top == np.arange(5)).all() and np.isfinite(values[0]).all() and not np.isfinite(values[2:]).any()
    for frame in frames[1:]:
        with pytest.raises(InputError, match="overflow"):
            accumulate(gmm, [frame[None]])
        among_many = np.vstack([np.ones((5000, 3)), frame])
        with pytest.raises(InputError, match="overflow"):
            accumulate(gmm, [among_many])
        with pytest.raises(InputError, match="overflow"):
            part_statistics(gmm, among_many, Partition(2), np.random.default_rng(0))


@shapes
def test_adapted_scores_and_taylor_orders(kernels, rng, size, dim):
    gmm, frames, base = problem(rng, size, dim, 30)
    means, chosen = gmm.means + rng.normal(0, 0.1, (19, size, dim)), rng.permutation(19)[:18]
    models, kept = AdaptedModels(gmm, means, 10), np.argsort(np.argsort(-base)) < 10
    scores, orders = models.score(frames, chosen), taylor_orders(models, frames, chosen, [1, 2, 3])
    for row in (0, 5, 10, 15, 17):
        a, p = means[chosen[row]], 1 / gmm.variances
        densities = log_densities(gmm.weights, a, gmm.variances, frames)
        expected = logsumexp(densities, axis=1, b=kept) - logsumexp(base, axis=1, b=kept)
        assert scores[row] == pytest.approx(expected.mean(), abs=2e-5)
        g, z = softmax(np.where(kept, densities, -np.inf), axis=1)[:, :, None], p * (frames[:, None] - a)
        terms = g * z, g * (1 - g) * z**2 - g * p, g * (1 - g) * z * ((1 - 2 * g) * z**2 - 3 * p)
        np.testing.assert_allclose(orders[row], np.ravel([term.mean(0) for term in terms]), atol=1e-4)


@pytest.mark.parametrize("orders", [[2], [3, 0], [0, 1, 2]])
def test_a_model_and_an_order_do_not_depend_on_their_company(kernels, rng, orders):
    gmm, frames, _ = problem(rng, 20, 39, 90)
    models, everyone = AdaptedModels(gmm, gmm.means + rng.normal(0, 0.1, (70, 20, 39)), 5), np.arange(70)
    scores, all_orders = models.score(frames, everyone), taylor_orders(models, frames, everyone, [0, 1, 2, 3])
    each = np.hsplit(all_orders, 20 + 20 * 39 * np.arange(3))
    for chosen in everyone[69:], everyone[::3], everyone[::-2]:
        np.testing.assert_array_equal(models.score(frames, chosen), scores[chosen])
        expected = np.hstack([each[order][chosen] for order in orders])
        np.testing.assert_array_equal(taylor_orders(models, frames, chosen, orders), expected)


@pytest.mark.parametrize("length", [5, 8, 14, 30, 160, 256, 400, 551, 1200])
def test_power_spectra(kernels, length):
    samples, window = noise(0.4), np.hamming(length)
    transform = Stft(window, 83)
    frames = np.lib.stride_tricks.sliding_window_view(samples, length)[::83]
    expected = np.abs(np.fft.rfft(frames * window, 2 * transform.bins)).T
    np.testing.assert_allclose(np.sqrt(transform.power(samples)), expected, atol=1e-6 * expected.max())


@pytest.mark.parametrize(("rate", "bands", "count"), [(8000, 24, 16), (16000, 40, 22), (11025, 30, 13)])
def test_cepstra(kernels, rate, bands, count):
    settings = {"low_freq": 0, "high_freq": rate / 2, "band_scale": "linear", "c0": "keep"}
    front_end, samples = FrontEnd(rate, 25, num_bands=bands, num_ceps=count, **settings), noise(0.4, rate) + 300.0
    frames = np.lib.stride_tricks.sliding_window_view(samples, front_end.frame_samples)[:: front_end.shift_samples]
    frames = frames - frames.mean(1, keepdims=True)
    emphasised = (frames - 0.97 * np.column_stack([frames[:, 0], frames[:, :-1]])) * np.hamming(frames.shape[1])
    power = np.abs(np.fft.rfft(emphasised, 256 if rate == 8000 else 512)) ** 2
    triangles = 1 - np.abs(np.linspace(0, bands + 1, power.shape[1])[:, None] - np.arange(1, bands + 1))
    ours, log_energy = cepstra(samples, front_end)
    np.testing.assert_allclose(ours, dct(np.log(power @ triangles.clip(0)), norm="ortho")[:, :count], atol=1e-4)
    np.testing.assert_allclose(cepstra(samples, front_end, False)[0], np.log(power @ triangles.clip(0)), atol=1e-4)
    np.testing.assert_allclose(log_energy, np.log((frames**2).sum(1)), atol=1e-5)


def test_chunk_statistics(kernels, rng):
    samples = rng.normal(-3000, 2, 5 * 512 + 77).astype(np.float32)
    chunks, (variances, peaks) = samples[: 5 * 512].reshape(5, 512), chunk_statistics(samples)
    np.testing.assert_allclose(variances, chunks.var(1, dtype=float), rtol=1e-5)
    assert np.array_equal(peaks, np.abs(chunks).max(1))


@pytest.mark.parametrize(("inputs", "outputs"), COMMON_RATIOS)
def test_resampling_gives_what_soxr_does(kernels, rng, inputs, outputs):
    for count in 0, 1, 2, 3, 200, 10240 * inputs, 100_001:
        samples = rng.normal(size=count).astype(np.float32)
        expected = soxr.resample(samples, 16000 * inputs, 16000 * outputs)
        found = change_rate(samples, 16000 * inputs, 16000 * outputs)
        np.testing.assert_allclose(found, expected, rtol=0, atol=4e-6, strict=True)


def test_filters_along_time(kernels, rng):
    frames = rng.normal(5, 2, (330, 39)).astype(np.float32)
    ranks = stats.rankdata(frames[20:321], axis=0)[150]
    np.testing.assert_allclose(trajectories.warp(frames)[170], stats.norm.ppf((ranks - 0.5) / 301), atol=1e-6)
    centred = frames[170] - frames[20:321].mean(0, dtype=float)
    np.testing.assert_allclose(trajectories.subtract_sliding_mean(frames, 301)[170], centred, atol=1e-5)
    np.testing.assert_allclose(trajectories.normalise(frames, True), stats.zscore(frames.astype(float)), atol=1e-5)
    slopes, filtered = trajectories.add_deltas(frames, 1)[:, 39:], trajectories.rasta(frames)
    np.testing.assert_allclose(slopes[170], np.arange(-2, 3) / 10 @ frames[168:173], atol=1e-5)
    np.testing.assert_allclose(filtered[1:], 0.98 * filtered[:-1] + slopes[1:], atol=1e-5)


@pytest.mark.skipif((platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="reads Linux's flags")
def test_the_widest_variant_is_chosen():
    with open("/proc/cpuinfo") as file:
        flags = set(next(line for line in file if line.startswith("flags")).split())
    assert native.kernels.lanes == (16 if "avx512bw" in flags else 8 if "avx2" in flags else 4)


@pytest.mark.parametrize(("count", "taps"), [(1, 1), (50, 400), (4000, 16), (4001, 17), (30011, 1000), (9000, 7000)])
def test_convolution(kernels, rng, count, taps):
    samples, response = rng.standard_normal(count), rng.standard_normal(taps) / np.sqrt(taps)
    expected = np.convolve(samples, response)[np.abs(response).argmax() :][:count]
    np.testing.assert_allclose(convolve(samples, response), expected, atol=5e-6)


@pytest.mark.skipif(not shutil.which(COMPILER[0]), reason="needs a compiler")
@pytest.mark.parametrize("flag", ["-ffast-math", "-Ofast"])
def test_fast_math_stops_the_build(flag):
    result = subprocess.run([*COMPILER, flag, "-E", SOURCES / "baseline.c"], capture_output=True, text=True)
    assert result.returncode and "cannot be built with -ffast-math" in result.stderr
