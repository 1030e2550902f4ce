"""The material of transforms: folders of noises or impulse responses."""

import os
from functools import lru_cache
from pathlib import Path

import numpy as np

from svtk.audio.reading import read_audio
from svtk.audio.sound import Audio
from svtk.audio.source import Source
from svtk.errors import InputError
from svtk.io.files import note_input
from svtk.io.ids import ENDINGS

_SMALL_BYTES = 1 << 19


def list_sounds(folder: str) -> list[str]:
    """The audio files under a folder, in order."""
    if not os.path.isdir(note_input(folder)):
        raise InputError(f"{folder}: expected a folder of audio files")
    paths = sorted(
        os.path.abspath(os.path.join(parent, name))
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
        if Path(name).suffix.lower() in ENDINGS and not name.startswith(".")
    )
    if not paths:
        raise InputError(f"{folder}: expected audio files in it, found none")
    return paths


def _decode(path: str, rate: int, modified: int) -> np.ndarray:
    """The file's float32 samples at `rate`. `modified` keeps a cache from giving those of an earlier file."""
    audio = Audio(*read_audio(Source(path, 0), np.float32))
    if not audio.samples.any():
        raise InputError(f"{path}: expected a sound, found only zeros")
    return audio.at(rate).samples


_decode_small = lru_cache(512)(_decode)  # decoding a noise takes far longer than adding it


def read_sound(path: str, rate: int, seconds: float, place: float) -> np.ndarray:
    """At most `seconds` of a file at `rate`, from `place` (0 to 1) of the way through what is to spare."""
    status = os.stat(note_input(path))
    samples = (_decode_small if status.st_size < _SMALL_BYTES else _decode)(path, rate, status.st_mtime_ns)
    start = int(place * max(0, len(samples) - seconds * rate))
    if not samples[start : start + int(seconds * rate)].any():
        start = int((samples != 0).argmax())
    return samples[start : start + int(seconds * rate)]
