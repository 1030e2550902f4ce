"""The telephone's codecs, for making training audio like it."""

import io

import numpy as np
import soundfile

from svtk.audio import gsm

CODECS = {"mu-law": "ULAW", "a-law": "ALAW", "gsm": "GSM610", "adpcm": "IMA_ADPCM"}
PEAKS = (1024.0, 32767.0)  # on the 16-bit scale: louder audio would clip, and much fainter audio would round to zero


def through_codec(samples: np.ndarray, codec: str) -> np.ndarray:
    """(N,) samples on the 16-bit scale, coded with one of CODECS and decoded. u-law adds noise about 37 dB below them.

    A recording whose peak is outside PEAKS is brought inside for the coding, and comes back at its own level.
    """
    samples = samples.astype(np.float32)
    peak = float(np.abs(samples).max(initial=0))
    if not peak:
        return samples
    gain = float(np.clip(peak, *PEAKS)) / peak
    scaled = np.rint(samples * gain).astype(np.int16)
    if codec == "gsm":
        return gsm.round_trip(scaled).astype(np.float32) / gain
    container = "AU" if codec.endswith("law") else "WAV"  # libsndfile refuses a WAV whose samples start with "wvpk"
    soundfile.write(coded := io.BytesIO(), scaled, 8000, CODECS[codec], format=container)
    coded.seek(0)
    return soundfile.read(coded, len(samples), dtype="int16")[0].astype(np.float32) / gain
