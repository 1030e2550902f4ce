"""The telephone's sample coding, for making training audio like it."""

import io

import numpy as np
import soundfile

PEAKS = (1024.0, 32767.0)  # on the 16-bit scale: louder audio would clip, and much fainter audio would round to zero


def through_mu_law(samples: np.ndarray) -> np.ndarray:
    """(N,) samples on the 16-bit scale, coded as G.711 u-law and decoded, which adds noise about 37 dB below them.

    A recording whose peak is outside PEAKS is brought inside for the coding, and comes back at its own level.
    """
    samples = samples.astype(np.float32)
    peak = float(np.abs(samples).max(initial=0))
    if not peak:
        return samples
    gain = float(np.clip(peak, *PEAKS)) / peak
    coded = io.BytesIO()
    soundfile.write(coded, np.rint(samples * gain).astype(np.int16), 8000, "ULAW", format="AU")
    coded.seek(0)
    return soundfile.read(coded, dtype="int16")[0].astype(np.float32) / gain
