"""Reading audio from a file or a command."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import chain
from typing import IO

import numpy as np

from svtk.audio import containers, plain_wav, sndfile, sphere
from svtk.audio.channels import ChannelMeter, choose_channel
from svtk.audio.decoder import Decoder, Shape, choose_track
from svtk.audio.excerpts import cut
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
def _open_bytes(source: Source) -> Iterator[IO[bytes]]:
    path = source.path
    if source.content is not None or (is_stream(path) if source.typed else is_command(path)):
        yield io.BytesIO(_read_pipe(path, source.typed) if source.content is None else source.content)
        return
    try:
        with open(note_input(path), "rb") as file:
            yield file
    except OSError as error:
        if re.fullmatch(r".+\.ark:\d+", path):
            raise InputError(f"audio in a Kaldi archive needs Kaldi: write `wav-copy {path} - |`") from None
        raise InputError(error.strerror or str(error)) from None


@contextmanager
def _decoder(file: IO[bytes], source: Source) -> Iterator[Decoder]:
    if not source.track and (plain := plain_wav.decoder(file)):
        yield plain
        return
    file.seek(0)
    if file.read(len(sphere.MAGIC)) == sphere.MAGIC:
        choose_track(source.track, 1)
        yield sphere.decoder(file)
        return
    if start := containers.skip_id3(file):
        file.seek(start)
        file = io.BytesIO(file.read())
    container = containers.identify(file, source.path)
    containers.check_container(file, container)
    if container.sndfile and not source.track and (sound := sndfile.open_sound(file)) is not None:
        opened = sndfile.decoder(file, sound)
    else:
        from svtk.audio import ffmpeg

        opened = ffmpeg.decoder(file, container, source.track)
    with opened as decoder:
        yield decoder


@contextmanager
def _open(source: Source) -> Iterator[Decoder]:
    with located(source.path), _open_bytes(source) as file, _decoder(file, source) as decoder:
        yield decoder


def _count(decoder: Decoder) -> Shape:
    return replace(decoder.shape, frames=sum(map(len, decoder.blocks(None))))


def probe(path: str, track: int | None = None) -> Shape:
    """The header's figures, checked against the file's size. The length of MP3, AAC and the like is an estimate."""
    with _open(Source(path, track=track)) as decoder:
        return decoder.shape if decoder.shape.frames else _count(decoder)


def check_length(path: str, track: int | None = None) -> Shape:
    """Like `probe`, but the length is exact, and cuts that only a decoder sees are found too."""
    with _open(Source(path, track=track)) as decoder:
        if decoder.check_end is None:
            return _count(decoder)
        decoder.check_end()
        return decoder.shape


def read_start(path: str, track: int | None = None) -> np.ndarray:
    """The first second or so, as (N, channels) float32 on the 16-bit scale."""
    with _open(Source(path, track=track)) as decoder:
        empty = np.empty((0, decoder.shape.channels))
        return next(decoder.blocks(decoder.shape.rate), empty).astype(np.float32)


def require_side(source: Source) -> int:
    """The channel that `read_audio` reads, or its error if a side is absent or not named. Mono is not decoded."""
    with _open(source) as decoder:
        channels = decoder.shape.channels
        if source.channel is not None or channels == 1:
            return choose_channel(source.channel, channels)
        meter = ChannelMeter(channels, decoder.shape.rate)
        for block in decoder.blocks(None):
            meter.add(block)
        return choose_channel(meter.lone_source(), channels)


def _resampled(blocks: Iterator[np.ndarray], rate: int, wanted: int) -> Iterator[np.ndarray]:
    import soxr

    stream = soxr.ResampleStream(rate, wanted, 1)
    for block in blocks:
        yield stream.resample_chunk(np.ascontiguousarray(block, np.float32))
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def _joined(blocks: Iterator[np.ndarray], dtype: type | None) -> np.ndarray:
    """(N,) samples in an array of their own. With no `dtype`, they keep the blocks'."""
    first = np.array(next(blocks, np.empty(0, np.int16)), dtype)
    if (second := next(blocks, None)) is None:
        return first
    data = bytearray(first.data)  # it grows in place, so that nothing is held twice
    for block in chain([second], blocks):
        data += np.ascontiguousarray(block, first.dtype).data
    return np.frombuffer(data, first.dtype)


def _read_channel(
    decoder: Decoder, channel: int, dtype: type | None, enough: int | None, meter: ChannelMeter | None = None
) -> tuple[np.ndarray, int]:
    def own_blocks() -> Iterator[np.ndarray]:
        for block in decoder.blocks(None):
            if meter:
                meter.add(block)
            yield block[:, channel]

    blocks, rate = own_blocks(), decoder.shape.rate
    if enough and rate > enough and decoder.shape.frames > LONG:
        blocks, rate = _resampled(blocks, rate, enough), enough
    return _joined(blocks, dtype), rate


def read_audio(source: Source, dtype: type | None = None, enough: int | None = None) -> tuple[np.ndarray, int]:
    """(N,) samples on the 16-bit scale, whatever the sample format, and their rate in Hz.

    The array is the caller's own. With no `dtype` it is int16 where that is exact, and else float32. `enough` is the
    highest rate that the caller will use: a long recording above it comes at that rate, and is never held whole.
    With no side named, several channels must hold one source.
    """
    if source.excerpt:
        samples, rate = read_audio(replace(source, excerpt=()), dtype, enough)
        with located(source.name):
            return cut(samples, rate, source.excerpt), rate
    with located(source.path), _open_bytes(source) as file:
        with _decoder(file, source) as decoder:
            channels = decoder.shape.channels
            if source.channel is not None or channels == 1:
                return _read_channel(decoder, choose_channel(source.channel, channels), dtype, enough)
            # The first channel is nearly always the one to read, so it is kept while all are measured.
            first = _read_channel(decoder, 0, dtype, enough, meter := ChannelMeter(channels, decoder.shape.rate))
        if not (channel := choose_channel(meter.lone_source(), channels)):
            return first
        del first
        with _decoder(file, source) as decoder:
            return _read_channel(decoder, channel, dtype, enough)
