"""GSM 06.10 in WAV, the coding of voicemail and of LibriSRE. native/gsm.c gives libsndfile's samples, faster."""

import ctypes
from typing import IO

import numpy as np

from svtk.audio.containers import wav_audio
from svtk.native import library

_BLOCK_BYTES, _BLOCK_SAMPLES = 65, 320


def count_frames(file: IO[bytes]) -> int:
    """The number of samples in a mono WAV file. libsndfile's count includes padding, which decodes to loud noise.

    The `fact` chunk says where in the last block the recording ends. A writer that could not go back to fill it in
    leaves some other value, and then every whole block counts.
    """
    audio = wav_audio(file)
    held = audio.size // _BLOCK_BYTES * _BLOCK_SAMPLES
    return audio.stated_frames if held - _BLOCK_SAMPLES < audio.stated_frames <= held else held


def decode(file: IO[bytes], frames: int) -> np.ndarray:
    """(frames, 1) int16: the start of a mono RIFF file, which holds at least these by `count_frames`."""
    blocks = -(-frames // _BLOCK_SAMPLES)
    file.seek(wav_audio(file).offset)
    return _decode(file.read(blocks * _BLOCK_BYTES).ljust(blocks * _BLOCK_BYTES, b"\0"))[:frames, None]


def _decode(data: bytes) -> np.ndarray:
    samples = np.empty((blocks := len(data) // _BLOCK_BYTES) * _BLOCK_SAMPLES, np.int16)
    library.decode_gsm(data, ctypes.c_int64(blocks), samples.ctypes)
    return samples


def round_trip(samples: np.ndarray) -> np.ndarray:
    """(N,) int16 samples at 8 kHz -> (N,) int16, encoded and decoded."""
    blocks = -(-len(samples) // _BLOCK_SAMPLES)
    whole, data = np.zeros(blocks * _BLOCK_SAMPLES, np.int16), np.zeros(blocks * _BLOCK_BYTES, np.uint8)
    whole[: len(samples)] = samples
    library.encode_gsm(whole.ctypes, ctypes.c_int64(blocks), data.ctypes)
    return _decode(data.tobytes())[: len(samples)]
