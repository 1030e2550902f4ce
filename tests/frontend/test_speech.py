"""Speech detection."""

import numpy as np
import pytest
from helpers import noise
from sounds import OTHER_SOUNDS, RATE, other_sound, voice

from svtk import InputError, NoSpeech, read_audio
from svtk.frontend import detector
from svtk.frontend.cepstra import cepstra
from svtk.frontend.pipeline import extract
from svtk.frontend.settings import FrontEnd
from svtk.frontend.speech import CHUNK_SECONDS, detect_speech, energy_activity, voice_activity


def test_the_detector_gives_the_same_in_blocks_as_in_one_run(monkeypatch):
    parts = voice(0, 4), other_sound("chords", 3), np.zeros(RATE), voice(0, 4, speaker=9) / 20
    samples = read_audio(np.concatenate(parts), RATE).at(detector.RATE).samples
    whole = detector.speech_logits(samples, level := np.log(samples.var() * 4))
    assert whole.min() < -3 and whole.max() > 3
    monkeypatch.setattr(detector, "_BLOCK", 50)
    np.testing.assert_allclose(detector.speech_logits(samples, level), whole, atol=1e-3)


def test_silero_is_a_name_of_our_detector():
    audio = read_audio(np.append(other_sound("chords", 2), voice()), RATE)
    ours, former, energy = (detect_speech(audio, FrontEnd(vad=name)) for name in ("network", "silero", "peak"))
    assert np.array_equal(ours, former) and energy.sum() > ours.sum() + 50


@pytest.mark.parametrize("kind", OTHER_SOUNDS)
def test_other_sounds_are_not_speech_and_a_voice_after_them_is(kind):
    sound = other_sound(kind)
    with pytest.raises(NoSpeech):
        extract(read_audio(sound, RATE).samples, RATE, FrontEnd(vad="network"))
    activity, start = voice_activity(read_audio(np.append(sound, voice()), RATE)), int(5 / CHUNK_SECONDS)
    assert not activity[: start - 1].any() and activity[start:].mean() > 0.5


@pytest.mark.parametrize("detector", [voice_activity, energy_activity])
def test_gain_does_not_change_the_labels(detector):
    samples = np.concatenate([voice(), np.random.default_rng(0).normal(0, 3e-4, RATE), voice(1, speaker=9)])
    expected = detector(read_audio(samples, RATE))
    assert 0.3 < expected.mean() < 0.95
    for gain in (0.1, 4):
        np.testing.assert_array_equal(detector(read_audio(samples * gain, RATE)), expected)


@pytest.mark.parametrize("seed", range(3))
def test_in_an_ordinary_recording_the_energy_detector_keeps_what_is_near_the_99th_percentile(seed):
    front_end, pause = FrontEnd(), np.random.default_rng(seed).normal(0, 1e-3, RATE * (1 + 4 * seed))
    audio = read_audio(np.concatenate([voice(seed), pause, noise(3, seed=seed) / 32768]), RATE)
    levels = cepstra(audio.samples, front_end)[1] * 10 / np.log(10)
    expected = levels > np.percentile(levels, 99) - front_end.vad_range
    assert not expected.all()
    np.testing.assert_array_equal(detect_speech(audio, front_end), expected)


@pytest.mark.parametrize("detector", [energy_activity, lambda audio: detect_speech(audio, FrontEnd())])
def test_the_energy_detector_survives_a_bang(detector):
    quiet, bang = voice(0, 10) / 100, np.random.default_rng(0).uniform(-1, 1, int(0.3 * RATE))
    expected, found = detector(read_audio(quiet, RATE)), detector(read_audio(np.append(quiet, bang), RATE))
    assert expected.mean() > 0.7
    assert np.mean(found[: len(expected)] == expected) > 0.98 and not found[len(expected) + 2 :].any()


@pytest.mark.parametrize("shape", [(8000, 2), (2, 8000)])
def test_extract_refuses_a_stereo_array(shape):
    with pytest.raises(InputError, match="one channel"):
        extract(noise(2).reshape(shape), RATE, FrontEnd())
