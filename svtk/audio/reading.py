"""Reading audio from a file or a command."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import IO

import numpy as np

from svtk.audio import containers, sndfile, sphere
from svtk.audio.decoder import Decoder, Shape
from svtk.audio.source import Source
from svtk.errors import InputError, located
from svtk.io.files import is_command, is_stream, note_input, open_input, permit_command

LONG = 1 << 25  # samples, or 12 minutes at 48 kHz: more are worth resampling as they are decoded

_pipes: ContextVar[dict[str, bytes] | None] = ContextVar("pipes", default=None)


@contextmanager
def sharing_pipes() -> Iterator[None]:
    """Within the block each typed pipe is read once, so that it can be named for both of its sides."""
    outer = _pipes.get()
    token = _pipes.set({} if outer is None else outer)
    try:
        yield
    finally:
        _pipes.reset(token)


def _read_pipe(path: str, typed: bool) -> bytes:
    shared = _pipes.get() if typed else None
    if shared and path in shared:
        return shared[path]
    if not typed:
        permit_command(path)
    with open_input(path) as pipe:
        data = pipe.read()
    if data.startswith(b"RIFF") and (at := data.find(b"data\0\0\0\0", 0, 256)) > 0:  # 0 is a placeholder too
        data = data[: at + 4] + b"\xff" * 4 + data[at + 8 :]
    if shared is not None:
        shared[path] = data
    return data


@contextmanager
def _open_bytes(path: str, typed: bool) -> Iterator[IO[bytes]]:
    if is_stream(path) if typed else is_command(path):
        yield io.BytesIO(_read_pipe(path, typed))
        return
    try:
        with open(note_input(path), "rb") as file:
            yield file
    except OSError as error:
        if re.fullmatch(r".+\.ark:\d+", path):
            raise InputError(f"audio in a Kaldi archive needs Kaldi: write `wav-copy {path} - |`") from None
        raise InputError(error.strerror or str(error)) from None


@contextmanager
def _open(path: str, typed: bool = False) -> Iterator[Decoder]:
    with located(path), _open_bytes(path, typed) as file:
        if file.read(len(sphere.MAGIC)) == sphere.MAGIC:
            yield sphere.decoder(file)
            return
        if start := containers.skip_id3(file):
            file.seek(start)
            file = io.BytesIO(file.read())
        container = containers.identify(file, path)
        containers.check_container(file, container)
        if container.sndfile and (sound := sndfile.open_sound(file)) is not None:
            opened = sndfile.decoder(file, sound)
        else:
            from svtk.audio import ffmpeg

            opened = ffmpeg.decoder(file, container)
        with opened as decoder:
            yield decoder


def _count(decoder: Decoder) -> Shape:
    return replace(decoder.shape, frames=sum(map(len, decoder.blocks(None))))


def probe(path: str) -> Shape:
    """The header's figures, checked against the file's size. The length of MP3, AAC and the like is an estimate."""
    with _open(path) as decoder:
        return decoder.shape if decoder.shape.frames else _count(decoder)


def check_length(path: str) -> Shape:
    """Like `probe`, but the length is exact, and cuts that only a decoder sees are found too."""
    with _open(path) as decoder:
        if decoder.check_end is None:
            return _count(decoder)
        decoder.check_end()
        return decoder.shape


def read_start(path: str) -> np.ndarray:
    """The first second or so, as (N, channels) float32 on the 16-bit scale."""
    with _open(path) as decoder:
        empty = np.empty((0, decoder.shape.channels))
        return next(decoder.blocks(decoder.shape.rate), empty).astype(np.float32)


def _are_copies(block: np.ndarray) -> bool:
    """Whether all channels equal the first, but for dither or a lossy coder's noise 40 dB below it."""
    first = block[:, :1].astype(np.float32)
    return bool(np.square(block[:, 1:] - first).mean(0).max() <= 1 + 1e-4 * np.square(first).mean())


def choose_channel(channel: int | None, channels: int) -> int:
    """The index of the channel to read, of `channels` that differ."""
    if channel is None and channels > 1:
        raise InputError(
            f"has {channels} channels and no side is named: add :A or :B to its name, or a fifth field in segments"
        )
    if channel is not None and channel >= channels:
        raise InputError(f"expected side {chr(ord('A') + min(channel, 25))}, found only {channels} channel(s)")
    return channel or 0


def _one_channel(decoder: Decoder, channel: int | None) -> Iterator[np.ndarray]:
    channels = decoder.shape.channels
    for block in decoder.blocks(None):
        same = channel is None and (channels == 1 or _are_copies(block))
        yield block[:, 0 if same else choose_channel(channel, channels)]


def require_side(source: Source) -> None:
    """Raise what `read_audio` would if the side is absent, or is needed and not named. Mono is not decoded."""
    with _open(source.path, source.typed) as decoder:
        choose_channel(source.channel or 0, decoder.shape.channels)
        if source.channel is None and decoder.shape.channels > 1:
            for _ in _one_channel(decoder, None):
                pass


def _resampled(blocks: Iterator[np.ndarray], rate: int, wanted: int) -> Iterator[np.ndarray]:
    import soxr

    stream = soxr.ResampleStream(rate, wanted, 1)
    for block in blocks:
        yield stream.resample_chunk(np.ascontiguousarray(block, np.float32))
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def read_audio(source: Source, dtype: type | None = None, enough: int | None = None) -> tuple[np.ndarray, int]:
    """(N,) samples on the 16-bit scale, whatever the sample format, and their rate in Hz.

    The array is the caller's own. With no `dtype` it is int16 where that is exact, and else float32. `enough` is the
    highest rate that the caller will use: a long recording above it comes at that rate, and is never held whole.
    """
    data, kind = bytearray(), np.dtype(dtype or np.int16)  # it grows in place, so that nothing is held twice
    with _open(source.path, source.typed) as decoder:
        blocks, rate = _one_channel(decoder, source.channel), decoder.shape.rate
        if enough and rate > enough and decoder.shape.frames > LONG:
            blocks, rate = _resampled(blocks, rate, enough), enough
        for block in blocks:
            kind = np.dtype(dtype or block.dtype)
            data += np.ascontiguousarray(block, kind).data
        return np.frombuffer(data, kind), rate
