"""16-bit WAV with the usual header and nothing after its samples. That is most audio, and it needs no decoding.

For a recording of a few seconds, opening it with libsndfile costs as much as reading it.
"""

import os
import struct
from collections.abc import Iterator
from typing import IO

import numpy as np

from svtk.audio.containers import refuse_fewer_samples
from svtk.audio.decoder import BLOCK_SAMPLES, Decoder, Shape

_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
_PCM = 1


def _shape(file: IO[bytes]) -> Shape | None:
    """None unless every field of the header is what the file's size, its channels and its rate imply."""
    size = file.seek(0, os.SEEK_END) - _HEADER.size
    if size <= 0:
        return None
    file.seek(0)
    found = _HEADER.unpack(file.read(_HEADER.size))
    channels, rate = found[5:7]
    step = 2 * channels
    implied = b"RIFF", size + 36, b"WAVEfmt ", 16, _PCM, channels, rate, rate * step, step, 16, b"data", size
    if found != implied or channels not in (1, 2) or not rate or size % step:
        return None
    return Shape(size // step, channels, rate)


def decoder(file: IO[bytes]) -> Decoder | None:
    """None for any other file, so also for one that is cut short."""
    if (shape := _shape(file)) is None:
        return None

    def blocks(limit: int | None) -> Iterator[np.ndarray]:
        frames, most = min(shape.frames, limit or shape.frames), BLOCK_SAMPLES // shape.channels
        file.seek(_HEADER.size)
        for done in range(0, frames, most):
            block = np.empty((min(most, frames - done), shape.channels), "<i2")
            held = file.readinto(block.data) // block[0].nbytes  # type: ignore[attr-defined]
            if held < len(block):  # another program has cut the file since it was opened
                refuse_fewer_samples(shape.frames, done + held)
            yield block

    return Decoder(shape, blocks, check_end=lambda: None)
