"""The measures of a channel: each moves with the fault that it is named for."""

import numpy as np
import pytest
from sounds import RATE, voice

from svtk import read_audio
from svtk.audio.sound import Audio
from svtk.augment.transforms import Augmentation, BandLimit, Clipping, Hum, Noise, Room
from svtk.frontend.channel import MEASURES, NARROW_MEASURES, measure_channel
from svtk.frontend.speech import energy_activity

CLEAN = Augmentation((Noise(45, 0, 0, 0),)).apply(read_audio(voice(0, 8), RATE).at(16000))
ACTIVITY = energy_activity(CLEAN)


def measures(name, *transforms):
    found = measure_channel(Augmentation(transforms).apply(CLEAN), ACTIVITY).measures
    return found[:NARROW_MEASURES][np.array(MEASURES[:NARROW_MEASURES]) == name]


@pytest.mark.parametrize(
    ("name", "transform", "signs"),
    [
        ("noise", Noise(10, 0, 0, 1), [1, -1, -1, 1]),
        ("hum", Hum(10, 150, 1), [1, 1, -1]),
        ("reverberation", Room(0.8, -5, 1), [-1, -1, -1, 0]),
        ("clipping", Clipping(20, False), [-1, -1]),
        ("bass", BandLimit(400, 7000, 8), [-1, -1]),
        ("treble", BandLimit(20, 2800, 8), [-1, -1]),
    ],
)
def test_a_fault_moves_its_measures(name, transform, signs):
    moved = (measures(name, transform) - measures(name)) * signs
    assert (moved[np.nonzero(signs)] > 0.3).all()


def test_the_level_changes_no_measure():
    quiet = measure_channel(Audio(CLEAN.samples / 30, CLEAN.rate), ACTIVITY)
    np.testing.assert_allclose(quiet.measures, measure_channel(CLEAN, ACTIVITY).measures, atol=0.01)


def test_a_bang_during_the_speech_changes_the_measures_little():
    quiet = CLEAN.samples / 100
    start, banged = 512 * np.flatnonzero(ACTIVITY)[40], quiet.copy()
    banged[start : start + 4096] += np.random.default_rng(0).normal(0, 8000, 4096).astype(np.float32)
    plain, found = (measure_channel(Audio(each, 16000), ACTIVITY).measures for each in (quiet, banged))
    np.testing.assert_allclose(found, plain, atol=2)


def test_ringing_before_the_speech_changes_the_measures_little():
    noisy = Augmentation((Noise(25, 0, 0, 0),)).apply(CLEAN)
    ringing = noisy.samples.std() * np.sin(np.arange(512 * 64) * 2 * np.pi * 440 / 16000, dtype=np.float32)
    found = measure_channel(Audio(np.append(ringing, noisy.samples), 16000), np.append([False] * 64, ACTIVITY))
    np.testing.assert_allclose(found.measures, measure_channel(noisy, ACTIVITY).measures, atol=2)


@pytest.mark.parametrize("chunks", [1, 2, 4])
def test_the_shortest_sounds_and_digital_silence_give_finite_measures(chunks):
    for silence in (0, 20):
        samples = np.append(CLEAN.samples[8000 : 8000 + 512 * chunks], np.zeros(512 * silence, np.float32))
        found = measure_channel(Audio(samples, 16000), np.arange(chunks + silence) < chunks).measures
        assert found.shape == (len(MEASURES),) and np.isfinite(found).all()


def test_a_sharper_telephone_filter_is_no_stranger():
    """The calibration doubts a measure beyond those that it has met, and real filters cut deeper than ours."""
    edges = [measures("treble", BandLimit(300, 3000, order), BandLimit(300, 3000, order))[1] for order in (20, 40)]
    assert edges[0] == edges[1]
