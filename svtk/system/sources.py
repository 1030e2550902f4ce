"""Audio as users give it: by name, or as an array."""

import os
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np

from svtk.audio import reading
from svtk.audio.sound import FULL_SCALE, Audio
from svtk.audio.source import Source
from svtk.errors import InputError, located
from svtk.io.files import is_command

AudioLike = str | os.PathLike | Source | Audio | np.ndarray | tuple[np.ndarray, int]


def _checked(samples: np.ndarray, rate: float | None) -> Audio:
    """From samples on the 16-bit scale."""
    if rate is None or not 1000 <= rate < 1 << 20:
        raise InputError(f"expected the array's sample rate in Hz, as (samples, rate) or rate=, found {rate}")
    if samples.ndim == 2 and 1 in samples.shape:
        samples = samples.ravel()
    if samples.ndim != 1:
        raise InputError(f"expected one channel, shaped (N,), found the shape {samples.shape}: choose one")
    if not np.isfinite(samples).all():
        raise InputError("expected finite samples, found NaN or infinity")
    return Audio(np.ascontiguousarray(samples, np.float32), int(rate))


def _from_array(samples: np.ndarray, rate: float | None) -> Audio:
    if samples.dtype.kind == "i" and samples.itemsize in (2, 4):
        return _checked(samples.astype(np.float32) / np.float32(1 << 8 * samples.itemsize - 16), rate)
    if samples.dtype.kind != "f":
        raise InputError(f"expected floats, int16 or int32, found {samples.dtype}")
    if 16 < (peak := np.abs(samples).max(initial=0)) < np.inf:
        raise InputError(f"expected floats from -1 to 1, found {peak:g}: divide 16-bit values by 32768")
    return _checked(samples.astype(np.float32) * np.float32(FULL_SCALE), rate)


def _from_file(source: str | os.PathLike | Source, enough: int | None = None) -> Audio:
    if not isinstance(source, Source):
        if is_command(name := os.fspath(source)):
            raise InputError(f"expected the name of a file, found a command: {name!r}")
        source = Source.parse(name)
    return Audio(*reading.read_audio(source, np.float32, enough))


def _is_pair(source: Any) -> bool:
    return isinstance(source, tuple | list) and len(source) == 2 and isinstance(source[1], Real)


def read_audio(source: AudioLike, rate: int | None = None) -> Audio:
    """One channel of audio, from a file in any format that svtk reads, or from an array.

    `call.sph:A` and `:B` name the sides of a stereo file. A name is only ever a file, never a command. An array holds
    floats from -1 to 1, int16 or int32, and comes as `(samples, rate)` or with `rate` in Hz. Nothing is resampled:
    `Audio.at` does that.
    """
    if isinstance(source, Audio):
        return _checked(np.asarray(source.samples), source.rate)
    if isinstance(source, str | os.PathLike | Source):
        return _from_file(source)
    if _is_pair(source):
        return _from_array(np.asarray(source[0]), source[1])
    if not hasattr(source, "__array__"):
        raise InputError(f"expected one path, array, Audio or (samples, rate), found {type(source).__name__}")
    return _from_array(np.asarray(source), rate)


def load_all(
    sources: AudioLike | Iterable[AudioLike], rate: int | None = None, enough: int | None = None
) -> Iterator[tuple[str, Audio]]:
    """The name and the audio of one source, or of each of several. A long file is brought down to `enough` Hz."""
    one = isinstance(sources, str | bytes) or _is_pair(sources) or hasattr(sources, "__array__")
    several: Iterable[Any] = sources if isinstance(sources, Iterable) and not one else [sources]
    for number, source in enumerate(several, 1):
        if isinstance(source, Source):
            yield source.name, _from_file(source, enough)
        elif isinstance(source, str | os.PathLike):
            yield os.fspath(source), _from_file(source, enough)
        else:
            with located(name := f"array {number}"):
                audio = read_audio(source, rate)
            yield name, audio
