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
    data = file.read(blocks * _BLOCK_BYTES).ljust(blocks * _BLOCK_BYTES, b"\0")
    samples = np.empty((blocks * _BLOCK_SAMPLES, 1), np.int16)
    library.decode_gsm(data, ctypes.c_int64(blocks), samples.ctypes)
    return samples[:frames]
