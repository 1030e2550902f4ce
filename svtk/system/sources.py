"""Audio as users give it: by name, or as an array."""

import os
from collections.abc import Iterator, Sequence
from numbers import Real
from typing import cast

import numpy as np

from svtk.audio.reading import read_audio
from svtk.audio.sound import FULL_SCALE, Audio
from svtk.audio.source import Source
from svtk.errors import InputError, located
from svtk.io.files import is_command

AudioLike = str | os.PathLike | Source | Audio | np.ndarray | tuple[np.ndarray, int]


def _from_array(samples: np.ndarray, rate: float | None) -> Audio:
    if rate is None or not 1000 <= rate < 1 << 20:
        raise InputError(f"expected the array's sample rate in Hz, as (samples, rate) or rate=, found {rate}")
    if samples.ndim == 2 and 1 in samples.shape:
        samples = samples.ravel()
    if samples.ndim != 1:
        raise InputError(f"expected one channel, shaped (N,), found the shape {samples.shape}: choose one")
    if samples.dtype in (np.int16, np.int32):
        return Audio(samples.astype(np.float32) / np.float32(1 << 8 * samples.itemsize - 16), int(rate))
    if samples.dtype.kind != "f" or not np.isfinite(samples).all():
        raise InputError(f"expected finite floats, int16 or int32, found {samples.dtype} that are not")
    if len(samples) and (peak := np.abs(samples).max()) > 16:
        raise InputError(f"expected floats from -1 to 1, found {peak:g}: divide 16-bit values by 32768")
    return Audio(samples.astype(np.float32) * np.float32(FULL_SCALE), int(rate))


def _is_pair(source: object) -> bool:
    return isinstance(source, tuple | list) and len(source) == 2 and isinstance(source[1], Real)


def load_audio(source: AudioLike, rate: int | None = None) -> Audio:
    """One channel of audio, from a file in any format that svtk reads, or from an array.

    `call.sph:A` and `:B` name the sides of a stereo file. A name is only ever a file, never a command. An array holds
    floats from -1 to 1, int16 or int32, and comes as `(samples, rate)` or with `rate` in Hz.
    """
    if isinstance(source, Audio):
        return source
    if isinstance(source, str | os.PathLike):
        if is_command(name := os.fspath(source)):
            raise InputError(f"expected the name of a file, found a command: {name!r}")
        source = Source.parse(name)
    if isinstance(source, Source):
        return Audio(*read_audio(source, np.float32))
    return _from_array(np.asarray(source[0]), source[1]) if _is_pair(source) else _from_array(np.asarray(source), rate)


def load_all(sources: AudioLike | Sequence[AudioLike], rate: int | None = None) -> Iterator[tuple[str, Audio]]:
    """The name and the audio of one source, or of each in a list."""
    several = isinstance(sources, list | tuple) and not _is_pair(sources)
    for number, source in enumerate(cast(Sequence[AudioLike], sources if several else [sources]), 1):
        if isinstance(source, str | os.PathLike | Source):
            yield source.path if isinstance(source, Source) else os.fspath(source), load_audio(source)
        else:
            with located(name := f"array {number}"):
                audio = load_audio(source, rate)
            yield name, audio
