import kaldi_native_fbank as knf
import numpy as np
import pytest
from helpers import noise
from scipy import fft, signal, stats

from svtk.errors import InputError
from svtk.frontend import trajectories
from svtk.frontend.cepstra import cepstra
from svtk.frontend.pipeline import extract
from svtk.frontend.settings import FrontEnd


@pytest.mark.parametrize(
    ("rate", "length", "window", "c0", "bands"),
    [(8000, 25, "povey", "energy", 23), (16000, 25, "povey", "keep", 30), (8000, 32, "hamming", "keep", 24),
     (8000, 20, "hann", "energy", 24), (8000, 10, "rectangular", "keep", 15)],
)  # fmt: skip
@pytest.mark.parametrize("pad_edges", [False, True])
def test_cepstra_match_kaldi(rate, length, window, c0, bands, pad_edges):
    samples = noise(0.73, rate).astype(np.float32) + 500
    options = knf.MfccOptions()
    frame = options.frame_opts
    frame.dither, frame.samp_freq, frame.frame_length_ms = 0, rate, length
    frame.snip_edges = not pad_edges
    frame.window_type = {"hann": "hanning"}.get(window, window)
    options.mel_opts.num_bins, options.mel_opts.high_freq, options.use_energy = bands, 3700, c0 == "energy"
    oracle = knf.OnlineMfcc(options)
    oracle.accept_waveform(rate, samples.tolist())
    oracle.input_finished()
    expected = np.array([oracle.get_frame(t) for t in range(oracle.num_frames_ready)])
    shared = {"low_freq": 20, "high_freq": 3700, "num_ceps": 13, "lifter": 22, "pad_edges": pad_edges}
    ours, _ = cepstra(samples, FrontEnd(rate, length, window=window, c0=c0, num_bands=bands, **shared))
    np.testing.assert_allclose(ours, expected, atol=2e-3)


def test_dropping_c0_leaves_the_cepstra_after_it():
    kept, dropped = (cepstra(noise(), FrontEnd(c0=c0, num_ceps=n))[0] for c0, n in (("keep", 17), ("drop", 16)))
    np.testing.assert_array_equal(kept[:, 1:], dropped)


def test_linear_bands_put_a_tone_in_the_middle_band():
    front_end = FrontEnd(band_scale="linear", low_freq=0, high_freq=4000, num_bands=9, num_ceps=9, c0="keep")
    from scipy.fft import idct

    tone = 5000 * np.sin(2 * np.pi * 2000 * np.arange(800) / 8000)
    assert set(idct(cepstra(tone, front_end)[0], norm="ortho").argmax(1)) == {4}


def test_rasta_is_the_published_filter_without_its_delay(rng):
    frames = rng.normal(size=(200, 3)).astype(np.float32)
    frames[:3] = 0
    delayed = signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.98], frames, axis=0)
    np.testing.assert_allclose(trajectories.rasta(frames)[:-2], delayed[2:], atol=1e-5)
    assert not trajectories.rasta(np.full((50, 3), 7.3)).any()


@pytest.mark.parametrize("count", [1, 2, 40])
def test_deltas_are_kaldis_convolved_filters(rng, count):
    frames = rng.normal(size=(count, 3)).astype(np.float32)
    first = np.arange(-2, 3) / 10
    rows = np.arange(count)[:, None]
    expected = [
        np.einsum("k,tkd->td", taps, frames[np.clip(rows + np.arange(len(taps)) - len(taps) // 2, 0, count - 1)])
        for taps in (np.ones(1), first, np.convolve(first, first))
    ]
    np.testing.assert_allclose(trajectories.add_deltas(frames, 2), np.hstack(expected), atol=1e-6)


@pytest.mark.parametrize(("count", "window"), [(1, 301), (20, 301), (400, 301), (50, 16)])
def test_warping_and_the_sliding_mean_follow_their_definitions(rng, count, window):
    frames = rng.integers(0, 30, (count, 2)).astype(np.float32)  # with many ties
    size = min(window, count)
    warped, centred = trajectories.warp(frames, window), trajectories.subtract_sliding_mean(frames, window)
    for t in range(count):
        start = min(max(t - size // 2, 0), count - size)
        ranks = stats.rankdata(frames[start : start + size], axis=0)[t - start]
        np.testing.assert_allclose(warped[t], stats.norm.ppf((ranks - 0.5) / size), atol=1e-6)
        np.testing.assert_allclose(centred[t], frames[t] - frames[start : start + size].mean(0), atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"warp": True, "deltas": 2}, {"rasta": False, "normalise": "mean-variance"}])
def test_a_silent_stretch_is_dropped_and_leaves_finite_features(settings):
    samples = np.concatenate([noise(), np.zeros(80000), noise(seed=1)]).astype(np.float32)
    features = extract(samples, 8000, FrontEnd(**settings))
    assert 190 < len(features) < 205
    assert np.isfinite(features).all()
    np.testing.assert_allclose(features.mean(0), 0, atol=1e-4)
    if "normalise" in settings:
        np.testing.assert_allclose(features.std(0), 1, atol=1e-4)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [(noise()[:100], 8000, "shorter than a frame"), (np.zeros(8000), 8000, "all zeros"),
     (noise() / 2000, 8000, "no speech"), (np.full(8000, 900.0), 8000, "no speech"), (noise(), 6000, "found 6000 Hz")],
)  # fmt: skip
def test_unusable_audio_is_refused_with_its_cause(samples, rate, cause):
    with pytest.raises(InputError, match=cause):
        extract(samples.astype(np.float32), rate, FrontEnd())


def test_a_higher_rate_is_resampled():
    low = noise().astype(np.float32)
    high = signal.resample(low, 44100).astype(np.float32)
    np.testing.assert_allclose(extract(high, 44100, FrontEnd()), extract(low, 8000, FrontEnd()), atol=0.05)


@pytest.mark.parametrize("settings", [{"high_freq": 4500}, {"num_ceps": 24}, {"num_bands": 200}, {"window": "x"}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError):
        cepstra(noise(), FrontEnd(**settings))


@pytest.mark.parametrize(("count", "length"), [(1, 3), (5, 8), (5000, 5)])
def test_a_context_is_the_dct_of_the_frames_around(rng, count, length):
    frames, wanted = rng.normal(size=(count, 3)).astype(np.float32), np.flatnonzero(np.arange(count) % 7 != 3)
    around = frames[(wanted[:, None] + np.arange(length) - length // 2).clip(0, count - 1)]
    expected = fft.dct(around, norm="ortho", axis=1).reshape(len(wanted), -1)
    np.testing.assert_allclose(trajectories.in_context(frames, length, wanted), expected, atol=1e-5)


def test_a_context_is_taken_before_pauses_are_dropped():
    samples, settings = noise(1.0, 8000).astype(np.float32), FrontEnd(context=4, normalise="none", vad="none")
    whole = extract(samples, 8000, settings)
    speech = np.arange(len(whole)) % 10 < 6
    np.testing.assert_allclose(extract(samples, 8000, settings, speech=speech), whole[speech], atol=1e-5)
    assert whole.shape[1] == 4 * 32 and "context" not in FrontEnd().record()
