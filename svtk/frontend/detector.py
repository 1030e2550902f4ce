"""The speech detector: a small network that tells speech from tones, music and noise. `train-detector` makes it."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from svtk.frontend.filter_bank import filter_bank
from svtk.frontend.settings import FrontEnd
from svtk.native import single
from svtk.runtime import open_session

RATE = 16000  # Hz
CHUNK = 512  # samples for each probability
WEIGHTS = Path(__file__).with_name("detector.onnx")
# It hears the telephone band alone, so a recording has the same speech at any sample rate.
FRONT_END = FrontEnd(
    sample_rate=RATE, frame_length=32.0, frame_shift=16.0, window="hann", low_freq=60.0, high_freq=3800.0,
    num_bands=48, preemphasis=0.9, pad_edges=True,
)  # fmt: skip
FLOOR = -9.0  # the log of a band's energy over a loud chunk's variance, about 60 dB under a vowel's strongest band
_BLOCK, _CONTEXT = 1024, 40  # chunks in one run, and on each side of it; the network sees fewer than that


def whole_chunks(samples: np.ndarray) -> np.ndarray:
    """(N,) samples -> float32 samples, with zeros to fill the last chunk."""
    missing = -len(samples) % CHUNK
    return np.concatenate([samples, np.zeros(missing, np.float32)], dtype=np.float32) if missing else single(samples)


def log_bands(samples: np.ndarray) -> np.ndarray:
    """(N,) samples at 16 kHz -> (2 C, 48) log energies, for C = ceil(N / 512) chunks."""
    return filter_bank(whole_chunks(samples), FRONT_END)[0]


def network_input(bands: np.ndarray, level: np.ndarray | float) -> np.ndarray:
    """Log energies against `level`, the log variance of the recording's loud chunks, so that gain changes nothing."""
    return np.maximum(bands - np.float32(level), np.float32(FLOOR))


@cache
def _session() -> Any:
    return open_session(WEIGHTS.read_bytes())


def speech_logits(samples: np.ndarray, level: float) -> np.ndarray:
    """(N,) samples at 16 kHz -> (ceil(N / 512),) log odds that each chunk is speech. `level` is `network_input`'s."""
    logits = []
    for start in range(0, -(-len(samples) // CHUNK), _BLOCK):
        first = max(0, start - _CONTEXT)
        bands = network_input(log_bands(samples[first * CHUNK : (start + _BLOCK + _CONTEXT) * CHUNK]), level)
        logits.append(_session().run(None, {"feats": bands[None]})[0][0, start - first :][:_BLOCK])
    return np.concatenate(logits)
