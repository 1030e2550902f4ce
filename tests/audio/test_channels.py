"""One source on two channels is read as one channel, and the sides of a call are not."""

import numpy as np
import pytest
from helpers import text, wav
from sounds import RATE, pcm, voice

from svtk import InputError, read_audio
from svtk.audio.reading import require_side
from svtk.audio.source import Source
from svtk.corpus.dataset import load_data_dir
from svtk.corpus.kaldi_export import for_kaldi

FIRST, SECOND = (voice(0, 6, speaker)[: 6 * RATE] for speaker in (0, 1))


def hiss(seed, length, level=1e-3):
    return np.random.default_rng(seed).normal(0, level, length)


def in_a_room(seed):
    """The first voice at one microphone, with its own delay, reverberation and noise."""
    response = hiss(seed, 2400, 0.07) * 1000 ** -np.linspace(0, 1, 2400)
    response[3 * seed] = 1
    return np.convolve(FIRST, response)[: len(FIRST)] / 3 + hiss(seed, len(FIRST))


def call(echo=0.0, gain=1.0, reply=6):
    """One side speaks, and then the other for `reply` seconds. Each is heard in the other's channel by `echo`."""
    second = SECOND[: round(reply * RATE)] * gain
    a, b = np.append(FIRST, 0 * second), np.append(0 * FIRST, second)
    return a + echo * b + hiss(1, len(a), 1e-4), b + echo * a + hiss(2, len(a), 1e-4)


ONE_SOURCE = {
    "two microphones": (in_a_room(1), 0.6 * in_a_room(2), 0),
    "left only": (FIRST, 0 * FIRST, 0),
    "right only, with noise on the left": (hiss(1, len(FIRST)), FIRST, 1),
    "right only, and a trace of it on the left": (FIRST / 100, FIRST, 1),
    "opposite phases": (FIRST, -FIRST, 0),
    "a coder's noise": (FIRST + hiss(1, len(FIRST), 0.005), FIRST + hiss(2, len(FIRST), 0.005), 0),
}
TWO_SOURCES = {
    "a call": call(),
    "a call with a strong echo": call(echo=0.3),
    "a faint side": call(gain=0.03),
    "a side that says one word": call(echo=0.1, reply=1),
    "both talk throughout": (FIRST, SECOND),
    "two sounds with one rhythm": [np.abs(FIRST) * hiss(seed, len(FIRST), 0.3) for seed in (1, 2)],
    "a mix beside one of its sides": (np.append(FIRST, SECOND[:20000]), np.append(FIRST, np.zeros(20000))),
    "a long greeting on both sides": [np.append(np.tile(FIRST, 8), side) for side in call()],
}


@pytest.mark.parametrize("kind", ONE_SOURCE)
def test_one_source_is_read_from_one_channel_unmixed(kind):
    *channels, expected = ONE_SOURCE[kind]
    samples = pcm(np.column_stack(channels))
    for form in (wav("a.wav", samples), (samples, RATE), (samples.T, RATE)):
        np.testing.assert_array_equal(read_audio(form).samples, samples[:, expected])
    assert require_side(Source("a.wav")) == expected


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("kind", TWO_SOURCES)
def test_two_sources_need_a_side(kind, order):
    samples = pcm(np.column_stack(TWO_SOURCES[kind][::order]))
    for read, form in (
        (read_audio, wav("a.wav", samples)),
        (read_audio, (samples, RATE)),
        (require_side, Source("a.wav")),
    ):
        with pytest.raises(InputError, match="sides of a call"):
            read(form)
    for form in ("a.wav", (samples, RATE)):
        np.testing.assert_array_equal(read_audio(form, side="B").samples, samples[:, 1])


def test_kaldi_is_told_when_the_source_is_on_the_right():
    text("data/wav.scp", "r " + wav("a.wav", pcm(np.column_stack([0 * FIRST, FIRST]))))
    text("data/spk2utt", "s r")
    assert [source.channel for source in for_kaldi(load_data_dir("data")).recordings.values()] == [1]
