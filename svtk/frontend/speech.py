"""Energy-based speech detection."""

import numpy as np

from svtk.errors import InputError
from svtk.frontend.settings import FrontEnd

DB_PER_NEPER = 10 / np.log(10)
SILENCE_DBFS = -75.0
FULL_SCALE = 32768.0
MIN_SWING_DB = 5.0


def speech_frames(log_energy: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """(T,) natural-log frame energies -> (T,) mask. A recording with no speech is an error."""
    if front_end.vad == "none":
        return np.ones(len(log_energy), bool)
    if front_end.vad == "kaldi":
        threshold = 5.5 + 0.5 * log_energy.mean(dtype=np.float64)
    else:
        threshold = np.percentile(log_energy, 99) - front_end.vad_range / DB_PER_NEPER
    # A threshold relative to the recording would take the loudest part of silence for speech.
    full_scale = np.log(front_end.frame_samples * FULL_SCALE**2)
    mask = log_energy > max(threshold, full_scale + SILENCE_DBFS / DB_PER_NEPER)
    if not mask.any():
        loudest = (log_energy.max() - full_scale) * DB_PER_NEPER
        raise InputError(f"no speech: expected frames above {SILENCE_DBFS:g} dBFS, found at most {loudest:.0f} dBFS")
    return mask


def require_modulation(samples: np.ndarray, rate: int) -> None:
    """Refuse hiss, hum and tones, which the detector above takes for speech from end to end.

    Syllables swing the level of 40 ms blocks by tens of dB; a steady sound keeps it within a few.
    """
    length = rate // 25
    blocks = np.diff(samples, prepend=samples[:1])[: len(samples) // length * length].reshape(-1, length)
    power = blocks.var(axis=1)
    power = power[power > 0]
    swing = 10 * np.log10(np.divide(*np.percentile(power, [95, 5]))) if len(power) else 0.0
    if swing < MIN_SWING_DB:
        raise InputError(
            f"no speech: expected a level that varies by {MIN_SWING_DB:g} dB or more, found {swing:.1f} dB"
        )
