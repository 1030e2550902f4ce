"""Audio as users give it: by name, as a file in memory, or as an array."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import IO, Any

import numpy as np

from svtk.audio import reading
from svtk.audio.channels import ChannelMeter, choose_channel
from svtk.audio.decoder import BLOCK_SAMPLES
from svtk.audio.excerpts import named_excerpt
from svtk.audio.sound import FULL_SCALE, Audio
from svtk.audio.source import Source
from svtk.errors import InputError, NoSpeech, located
from svtk.io.files import is_command
from svtk.io.signatures import AUDIO

AudioLike = (
    str
    | os.PathLike
    | Source
    | bytes
    | IO[bytes]
    | Audio
    | np.ndarray
    | tuple[np.ndarray, int]
    | tuple[int, np.ndarray]
)
MOST_CHANNELS = 8  # of an array: a longer axis is time
_BARE = "np.frombuffer(data, np.int16) makes an array of bare 16-bit samples"


def _one_channel(samples: np.ndarray, rate: int, channel: int | None) -> np.ndarray:
    """(N,), (N, channels) or (channels, N) -> (N,)."""
    columns = samples[:, None] if samples.ndim == 1 else samples
    if columns.ndim != 2 or min(columns.shape) > MOST_CHANNELS:
        raise InputError(f"expected samples shaped (N,), (N, channels) or (channels, N), found {samples.shape}")
    if not columns.size:
        return columns.ravel()
    columns = columns if len(columns) >= columns.shape[1] else columns.T
    if channel is None and columns.shape[1] > 1:
        meter = ChannelMeter(columns.shape[1], rate)
        for start in range(0, len(columns), BLOCK_SAMPLES):
            meter.add(columns[start : start + BLOCK_SAMPLES])
        if (channel := meter.lone_source()) is None:
            raise InputError("its channels differ, as the sides of a call do: give one channel, such as samples[:, 0]")
    return columns[:, choose_channel(channel, columns.shape[1])]


def _checked(samples: np.ndarray, rate: float | None, channel: int | None) -> Audio:
    """From samples on the 16-bit scale."""
    if rate is None or not 1000 <= rate < 1 << 20:
        raise InputError(f"expected the array's sample rate in Hz, as (samples, rate) or rate=, found {rate}")
    if not np.isfinite(samples).all():
        raise InputError("expected finite samples, found NaN or infinity")
    return Audio(np.ascontiguousarray(_one_channel(samples, int(rate), channel), np.float32), int(rate))


def _peak(samples: np.ndarray) -> float:
    return max(float(samples.max(initial=0)), -float(samples.min(initial=0)))


def _on_16_bit_scale(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        if 16 < (peak := _peak(samples)) < np.inf:
            raise InputError(f"expected floats from -1 to 1, found {peak:g}: divide 16-bit values by 32768")
        return samples.astype(np.float32) * np.float32(FULL_SCALE)
    # In a wider integer, 16-bit values would otherwise all be less than one step of a 16-bit recording.
    if samples.dtype.kind == "i" and samples.itemsize > 1 and _peak(samples) <= FULL_SCALE:
        return samples.astype(np.float32)
    if samples.dtype.kind == "i" and samples.itemsize == 4:
        return samples.astype(np.float32) / np.float32(1 << 16)
    raise InputError(f"expected floats, int16 or int32, found {samples.dtype}")


def _from_file(source: str | os.PathLike | Source, channel: int | None, enough: int | None) -> Audio:
    if not isinstance(source, Source):
        if is_command(name := os.fspath(source)):
            raise InputError(f"expected the name of a file, found a command: {name!r}")
        source = named_excerpt(name) or Source.parse(name)
    source = source if channel is None else replace(source, channel=channel)
    return Audio(*reading.read_audio(source, np.float32, enough), source.excerpt)


def _in_memory(source: Any) -> bool:
    return isinstance(source, bytes | bytearray | memoryview) or hasattr(source, "read")


def _as_source(file: Any, unnamed: str, rate: int | None) -> Source:
    """Bytes or an open file. That is read from its start, wherever a writer or an earlier call has left it."""
    name = name if isinstance(name := getattr(file, "name", None), str) else unnamed
    if hasattr(file, "encoding"):
        raise InputError(f"{name}: expected a file that is open for bytes, as with 'rb', found one for text")
    with suppress(AttributeError, OSError):  # a stream can only go on from where it is
        file.seek(0)
    content = bytes(file.read() if hasattr(file, "read") else file)
    if rate and not re.match(b"|".join(AUDIO.values()), content, re.DOTALL):
        raise InputError(f"{name}: expected a whole audio file, found no header; {_BARE}")
    return Source(name, content=content)


def _pair(source: Any) -> tuple[Any, Any] | None:
    """(samples, rate), from that or from (rate, samples), as SciPy and Gradio give it."""
    if not isinstance(source, tuple | list) or len(source) != 2:
        return None
    first, second = source
    return (first, second) if isinstance(second, Real) else (second, first) if isinstance(first, Real) else None


def _are_arrays(source: Any) -> bool:
    return isinstance(source, Sequence) and bool(source) and all(getattr(each, "ndim", 0) for each in source)


def _are_chunks(source: Any, rate: float | None) -> bool:
    """Whether these are a microphone's buffers rather than recordings: under 1 s and of one size, or under 0.25 s."""
    if not (rate and _are_arrays(source)):
        return False
    lengths = [max(each.shape) for each in source]
    return max(lengths) < (rate if len(source) > 2 and len(set(lengths[:-1])) == 1 else rate / 4)


def _from_array(source: Any, rate: int | None, channel: int | None) -> Audio:
    if isinstance(source, Audio):
        audio = _checked(np.asarray(source.samples), source.rate, channel)
        if 0 < _peak(audio.samples) <= 2:
            raise NoSpeech(
                "no speech: an Audio's full scale is 32768, and these samples are far below it. Give floats from -1 "
                "to 1 as (samples, rate)"
            )
        return audio
    if pair := _pair(source):
        source, rate = pair
    if isinstance(source, bytes | bytearray):
        raise InputError(f"expected an array, found bytes; {_BARE}")
    if _are_chunks(source, rate):
        source = np.concatenate(list(source), axis=int(np.argmax(source[0].shape)))
    elif not hasattr(source, "__array__") and (not pair or _are_arrays(source)):
        raise InputError(
            f"expected one path, file, array, Audio or (samples, rate), found {type(source).__name__}; "
            "np.concatenate joins the parts of one recording"
        )
    return _checked(_on_16_bit_scale(np.asarray(source)), rate, channel)


def read_audio(source: AudioLike, rate: int | None = None, *, side: str | None = None) -> Audio:
    """One channel of audio, from a file in any format that svtk reads, or from an array.

    A file is a name, its bytes, or a file object. A name is only ever a file, never a command. An array holds floats
    from -1 to 1, 16-bit values, or int32 over its whole range, and comes as `(samples, rate)`, as `(rate, samples)` or
    with `rate` in Hz. A list of a microphone's chunks is joined. Nothing is resampled: `Audio.at` does that.

    Channels that hold one source are read as one. Of two sides of a call, `side` chooses "A" or "B", as
    `call.sph:B` does. `video.mov:track2` names an audio track. `call.wav@5-20,31-40` is those seconds, and
    `call.wav@call.rttm:SPEAKER_00` is that speaker's turns.
    """
    if side not in (None, "A", "B"):
        raise InputError(f"expected the side 'A' or 'B', found {side!r}")
    channel = None if side is None else "AB".index(side)
    source = _as_source(source, "a file in memory", rate) if _in_memory(source) else source
    if isinstance(source, str | os.PathLike | Source):
        return _from_file(source, channel, None)
    return _from_array(source, rate, channel)


def load_all(
    sources: AudioLike | Iterable[AudioLike], rate: int | None = None, enough: int | None = None, chunks: bool = True
) -> Iterator[tuple[str, Audio]]:
    """The name and the audio of one source, or of each of several. A long file is brought down to `enough` Hz.

    With `chunks`, a list of very short arrays is one recording.
    """
    one = isinstance(sources, str) or _in_memory(sources) or hasattr(sources, "__array__")
    one = one or bool(_pair(sources)) or (chunks and _are_chunks(sources, rate))
    several: Iterable[Any] = sources if isinstance(sources, Iterable) and not one else [sources]
    for number, source in enumerate(several, 1):
        if _in_memory(source):
            source = _as_source(source, f"file {number} in memory", rate)
        if isinstance(source, str | os.PathLike | Source):
            yield source.name if isinstance(source, Source) else os.fspath(source), _from_file(source, None, enough)
        else:
            with located(name := f"array {number}"):
                audio = _from_array(source, rate, None)
            yield name, audio
