"""Made-up beeps, ringing, chords and taps, for the speech detector to learn from."""

import numpy as np

from svtk.audio.sound import Audio


def random_tune(rng: "np.random.Generator", seconds: float, rate: int) -> Audio:
    """Notes of one random instrument, at a steady beat. A note is a chord of one to three pitches, or a noise burst."""
    time = np.arange(int(np.exp(rng.uniform(np.log(0.1), np.log(3))) * rate), dtype=np.float32) / rate
    envelope = np.exp(-rng.choice([0, 0, 3, 10, 60]) * time) * (time < rng.uniform(0.3, 1.2) * time[-1])
    orders = np.arange(1, rng.choice([1, 1, 3, 8, 20]) + 1)
    strengths = orders ** -rng.uniform(0.3, 2) * np.exp(rng.normal(0, 0.5, len(orders)))
    chord = np.exp(rng.uniform(np.log(100), np.log(2000)) + rng.uniform(0, 0.7, rng.integers(1, 4)))
    spread, burst = rng.choice([0, 3, 8]), rng.random() < 0.15  # the semitones by which the notes differ
    period = np.fft.irfft(np.append(0, strengths * (orders * chord.min() < rate / 3)), 4096)
    notes = []
    for _ in range(int(seconds / time[-1]) + 1):
        cycles = (chord * 2 ** (rng.integers(-spread, spread + 1) / 12))[:, None] * time
        note = rng.standard_normal(len(time)) if burst else period[(cycles * 4096).astype(int) % 4096].sum(0)
        notes.append(note * envelope)
    samples = np.resize(np.concatenate(notes), int(seconds * rate))
    return Audio((1e4 * samples / np.abs(samples).max()).astype(np.float32), rate)
