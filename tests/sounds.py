"""Synthetic voices that the detector takes for speech, and sounds that are not speech. All are at 8 kHz."""

import numpy as np

from svtk.corpus.synthetic import Voice

RATE = 8000


def voice(take=0, seconds=5.0, speaker=0):
    """Floats from -0.5 to 0.5."""
    return Voice.draw(np.random.default_rng(speaker), "f").speak(np.random.default_rng([speaker, take]), seconds)


def distinct_voice(rng):
    """Such voices differ far more than real ones, so that a network learns something of them in seconds."""
    return Voice(Voice.draw(rng, "m").formants * rng.uniform(0.8, 1.25), np.exp(rng.uniform(4.5, 5.7)))


def pcm(samples):
    return np.rint(samples * 32767).astype(np.int16)


def widened(samples):
    """At 16 kHz, with a fainter mirror image of the spectrum above 4 kHz."""
    return np.repeat(samples, 2)


def _sines(time, *pitches):
    return np.mean([np.sin(2 * np.pi * pitch * time) for pitch in pitches], axis=0)


def other_sound(kind, seconds=5.0):
    rng, time = np.random.default_rng(1), np.arange(int(seconds * RATE)) / RATE
    hiss = rng.standard_normal(len(time))
    if kind == "tone":
        sound = _sines(time, 1000) * (time % 1 < 0.6)
    elif kind == "dtmf":
        keys = rng.integers(3, size=(2, 999))[:, (time / 0.25).astype(int)]
        sound = _sines(time, np.take([697, 770, 852], keys[0]), np.take([1209, 1336, 1477], keys[1]))
        sound *= time % 0.25 < 0.15
    elif kind == "ringing":
        sound = _sines(time, 440, 480) * (time % 3 < 2)
    elif kind == "chords":
        roots = 220 * 2 ** (rng.integers(12, size=999)[(time / 0.5).astype(int)] / 12)
        notes = [_sines(time, *(roots * k * step for step in (1, 1.26, 1.5))) / k for k in (1, 2, 3)]
        sound = np.sum(notes, axis=0) * np.exp(-4 * (time % 0.5))
    elif kind == "taps":
        sound = hiss * np.exp(-80 * (time % 0.37))
    else:
        sound = np.convolve(hiss, np.hanning(24), "same") * (1 + 0.5 * _sines(time, 3)) + 2 * _sines(time, 100, 200)
    return 0.4 * sound / np.abs(sound).max() + 3e-4 * rng.standard_normal(len(time))


OTHER_SOUNDS = "tone", "dtmf", "ringing", "chords", "taps", "fan"
