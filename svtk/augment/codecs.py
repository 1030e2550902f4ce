"""The telephone's codecs, for making training audio like it."""

import ctypes
import io
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import soundfile

from svtk.audio import gsm
from svtk.native import library


@cache
def _g711_levels(subtype: str) -> np.ndarray:
    """What libsndfile makes of each int16 sample, in the order of their bits as unsigned numbers."""
    soundfile.write(coded := io.BytesIO(), np.arange(1 << 16).astype(np.int16), 8000, subtype, format="AU")
    coded.seek(0)
    return soundfile.read(coded, dtype="int16")[0]


def _g711(subtype: str, samples: np.ndarray) -> np.ndarray:
    return _g711_levels(subtype).take(samples.view(np.uint16))


def _adpcm(samples: np.ndarray) -> np.ndarray:
    library.through_adpcm((decoded := samples.copy()).ctypes, ctypes.c_int64(len(samples)))
    return decoded


# Each takes (N,) int16 samples at 8 kHz, and gives them back coded and decoded.
CODECS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mu-law": partial(_g711, "ULAW"),
    "a-law": partial(_g711, "ALAW"),
    "gsm": gsm.round_trip,
    "adpcm": _adpcm,
}
PEAKS = (1024.0, 32767.0)  # on the 16-bit scale: louder audio would clip, and much fainter audio would round to zero


def through_codec(samples: np.ndarray, codec: str) -> np.ndarray:
    """(N,) samples on the 16-bit scale, coded with one of CODECS and decoded. u-law adds noise about 37 dB below them.

    A recording whose peak is outside PEAKS is brought inside for the coding, and comes back at its own level.
    """
    samples = samples.astype(np.float32)
    peak = float(np.abs(samples).max(initial=0))
    if not peak:
        return samples
    gain = min(max(peak, PEAKS[0]), PEAKS[1]) / peak
    return np.divide(CODECS[codec](np.rint(samples * gain).astype(np.int16)), gain, dtype=np.float32)
