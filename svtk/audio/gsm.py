"""GSM 06.10 in WAV, the coding of voicemail and of LibriSRE. native/gsm.c gives libsndfile's samples, faster."""

import ctypes
from typing import IO

import numpy as np

from svtk.audio.containers import wav_audio_offset
from svtk.native import library

_BLOCK_BYTES, _BLOCK_SAMPLES = 65, 320


def decode(file: IO[bytes], frames: int) -> np.ndarray:
    """(frames, 1) int16: the start of a mono RIFF file, which holds at least these by libsndfile's count."""
    blocks = -(-frames // _BLOCK_SAMPLES)
    file.seek(wav_audio_offset(file))
    data = file.read(blocks * _BLOCK_BYTES)
    # libsndfile counts even a chunk's byte of padding as a block, and completes it from the block before.
    data = (data + data[-_BLOCK_BYTES:] * (len(data) >= _BLOCK_BYTES)).ljust(blocks * _BLOCK_BYTES, b"\0")
    samples = np.empty((blocks * _BLOCK_SAMPLES, 1), np.int16)
    library.decode_gsm(data, ctypes.c_int64(blocks), samples.ctypes)
    return samples[:frames]
