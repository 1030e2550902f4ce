"""Each transform does what its parameters say, by a measurement of its result."""

import json
import os

import numpy as np
import pytest
import soundfile
from helpers import text, wav
from scipy.signal import butter, sosfilt, welch
from sounds import RATE, other_sound, voice

from svtk import Audio, InputError, read_audio
from svtk.augment import transforms as t
from svtk.augment.policy import KINDS, Policy


def altered(audio, *transforms, seed=0):
    return t.Augmentation(transforms, seed).apply(audio).samples


@pytest.mark.parametrize("snr", [-5, 10, 30])
@pytest.mark.parametrize("kind", ["generated", "recorded", "hum"])
def test_noise_is_added_at_the_snr_asked_for(kind, snr):
    audio = read_audio(voice(), RATE)
    transform = {
        "generated": t.Noise(snr, slope=-3, drift=3, shape=1),
        "recorded": t.RecordedNoise(snr, wav("fan.wav", other_sound("fan", 2), 11025)),
        "hum": t.Hum(snr, pitch=50, shape=1),
    }[kind]
    added = altered(audio, transform) - audio.samples
    assert 10 * np.log10(np.mean(audio.samples**2) / np.mean(added**2)) == pytest.approx(snr, abs=0.1)


@pytest.mark.parametrize("order", [2, 6])
def test_a_band_limit_has_its_corners_and_slopes(rng, order):
    white = Audio(rng.normal(0, 1000, 160000).astype(np.float32), 16000)
    after, before = (
        welch(x, 16000, nperseg=1600)[1] for x in (altered(white, t.BandLimit(300, 3000, order)), white.samples)
    )
    gains = 10 * np.log10(after / before)  # every 10 Hz
    np.testing.assert_allclose(gains[[30, 300, 600]] - gains[100], [-3, -3, -6.02 * order], atol=0.6)


def test_a_filter_rings_as_an_analogue_one_does():
    """Butterworth's high-pass filter has the minimum phase. One with no delay would ring before the pulse too."""
    pulse = np.eye(1, 4000, 1000, dtype=np.float32)[0]
    found = altered(Audio(pulse, 16000), t.BandLimit(300, 1e6, 4))
    expected = sosfilt(butter(4, 300, "high", fs=16000, output="sos"), pulse)
    assert np.corrcoef(found, expected)[0, 1] > 0.995 and np.abs(found[:1000]).max() < 1e-4


@pytest.mark.parametrize("t60", [0.2, 0.5, 0.9])
def test_a_room_has_its_t60_and_its_direct_sound(t60):
    """Schroeder's backward integration, from -5 to -35 dB of the tail, around 500 Hz to 1 kHz."""
    response = altered(Audio(np.eye(1, 32000, dtype=np.float32)[0], 16000), t.Room(t60, direct=3, shape=4))
    assert 10 * np.log10(response[0] ** 2 / np.sum(response[1:] ** 2)) == pytest.approx(3, abs=0.1)
    tail = sosfilt(butter(3, [350, 1400], "band", fs=16000, output="sos"), response[1:])
    energy = np.cumsum(tail[::-1] ** 2)[::-1] / np.sum(tail**2)
    rows = np.flatnonzero((energy < 10**-0.5) & (energy > 10**-3.5))
    assert -60 / np.polyfit(rows / 16000, 10 * np.log10(energy[rows]), 1)[0] == pytest.approx(t60, rel=0.12)


def test_a_copy_is_seeded_and_its_record_makes_it_again():
    wav("noises/fan.wav", other_sound("fan", 1))
    policy = Policy(1, 2, clean_share=0, noise_folder="noises", **{f"{kind}_share": 0.6 for kind in KINDS})
    audio, kinds, copies = read_audio(voice(0, 3), RATE), set(), set()
    for seed in range(12):
        drawn = policy.draw(np.random.default_rng(seed))
        assert drawn == policy.draw(np.random.default_rng(seed))
        record = json.loads(json.dumps(drawn.record()))
        again = [getattr(t, each.pop("transform"))(**each) for each in record["transforms"]]
        np.testing.assert_array_equal(copy := drawn.apply(audio).samples, altered(audio, *again, seed=record["seed"]))
        kinds |= set(map(type, again))
        copies.add(copy.tobytes())
    assert len(copies) == 12 and len(kinds) >= len(KINDS) + 2
    np.testing.assert_array_equal(audio.samples, read_audio(voice(0, 3), RATE).samples)


def test_sounds_that_are_altered_together_come_out_as_they_do_alone(rng):
    policy, sounds = Policy(0.2, 0.5, codec_share=0.5), [read_audio(voice(number), RATE) for number in range(3)] * 4
    augmentations = [policy.draw(rng) for _ in sounds]
    for augmentation, sound, found in zip(augmentations, sounds, t.apply_each(augmentations, sounds), strict=True):
        takes = np.random.default_rng(augmentation.seed)
        for transform in augmentation.transforms:
            sound = transform.apply(sound, takes)
        np.testing.assert_array_equal(found.samples, sound.samples)


def test_another_seed_is_another_take_of_the_same_noise():
    audio, hiss = read_audio(voice(), RATE), t.Noise(0, slope=-3, drift=0, shape=1)
    first, second = (altered(audio, hiss, seed=seed) - audio.samples for seed in (1, 2))
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1
    assert np.std(10 * np.log10(welch(first)[1] / welch(second)[1])) < 1


@pytest.mark.parametrize("option", ["noise_folder", "room_folder"])
def test_a_folder_without_sounds_names_the_cause(option):
    os.mkdir("empty")
    text("notes/README.txt", "no audio here")
    for folder, cause in (("empty", "found none"), ("notes", "found none"), ("absent", "expected a folder")):
        with pytest.raises(InputError, match=f"{folder}: .*{cause}"):
            Policy(**{option: folder})


@pytest.mark.parametrize(("count", "taps"), [(2, 1), (50, 400), (4000, 37), (30011, 1000)])
def test_a_response_is_convolved_without_the_delay_of_its_peak(count, taps, rng):
    given, response = rng.normal(0, 99, count).astype("f4"), rng.normal(0, 0.1, taps).astype("f4")
    response[taps // 3] = 0.9
    soundfile.write("room.wav", response, 8000, "FLOAT")
    expected = np.convolve(given, response)[taps // 3 :][:count]
    found = t.RecordedRoom("room.wav").apply(Audio(given, 8000), rng).samples
    np.testing.assert_allclose(found * expected.std(), expected * given.std(), atol=1e-4 * expected.std() * given.std())


def test_crude_upsampling_repeats_or_interpolates_the_samples(rng):
    given = Audio(rng.normal(0, 99, 50).astype("f4"), 8000)
    held, straight = (t.Imaging(blend).apply(given, rng) for blend in (0, 0.5))
    np.testing.assert_array_equal(held.samples, np.repeat(given.samples, 2))
    np.testing.assert_allclose(straight.samples, np.interp(np.arange(100) / 2, range(50), given.samples), atol=1e-3)
    assert held.rate == 16000
