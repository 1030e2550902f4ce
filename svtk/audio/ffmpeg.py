"""MP3, M4A, WebM, AMR and other compressed audio, through FFmpeg's libraries (PyAV)."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

import av
import numpy as np

from svtk.audio.containers import Container
from svtk.audio.decoder import BLOCK_SAMPLES, Decoder, Shape, choose_track, from_unit_scale
from svtk.errors import InputError

# For each kind of AMR: the first frame type that holds no speech, and the rate in Hz.
_AMR = {"amrnb": (8, 8000), "amrwb": (9, 16000)}
_BLOCK_FRAMES = BLOCK_SAMPLES // 16
_JITTER_SECONDS = 0.1  # recorders stamp frames by the wall clock, so a smaller gap is no gap in the sound


def _decode_packet(packet: "av.Packet[av.AudioStream]") -> list[av.AudioFrame]:
    """In a pause, AMR sends frames that FFmpeg cannot decode. Each becomes 20 ms of silence, so that times hold."""
    if packet.size and packet.stream and (codec := packet.stream.codec_context.name) in _AMR:
        first_pause, rate = _AMR[codec]
        if bytes(packet)[0] >> 3 & 15 >= first_pause:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, rate // 50), np.float32), "fltp", "mono")
            silence.rate = rate
            return [silence]
    return packet.decode()


def _mp3_frames(file: IO[bytes]) -> tuple[IO[bytes], int]:
    """The file without its closing tags, which FFmpeg takes for damage, and the frames that it states, or 0."""
    file.seek(0)
    data = file.read().partition(b"APETAGEX")[0]
    if data[-128:].startswith(b"TAG"):
        data = data[:-128]
    stated = re.search(rb"(?:(?:Xing|Info)\0\0\0[\1\3\5\7\x09\x0b\x0d\x0f]|VBRI.{10})(.{4})", data[:64], re.DOTALL)
    return io.BytesIO(data), int.from_bytes(stated[1]) if stated else 0


def _stream(container: "av.container.InputContainer", track: int | None) -> av.AudioStream:
    """The named track, or else the only one. Beside its default track, a phone may add one that has no decoder."""
    streams = container.streams.audio
    meant = [each for each in streams if each.codec_context or each.disposition & av.stream.Disposition.default]
    return meant[0] if track is None and len(meant) == 1 else streams[choose_track(track, len(streams))]


def _decode(container: "av.container.InputContainer", stream: av.AudioStream, stated: int) -> Iterator[av.AudioFrame]:
    """Every frame of the audio stream, which must have at least `stated` packets."""
    packets, started, fault = 0, False, None
    for packet in container.demux(stream):
        packets += bool(packet.size)
        try:
            frames = _decode_packet(packet)
        except av.InvalidDataError as error:
            # These are bare frames, and a recording of a stream may start or end within one.
            if container.format.name not in ("mp3", "aac", "amr"):
                raise
            fault = error if started else None
            continue
        if fault and frames and packet.size:
            raise InputError("damaged, or several joined files: a frame in the middle cannot be decoded")
        started = started or bool(frames)
        yield from frames
    if packets + 1 < stated:  # some encoders count the frame that holds the header
        raise InputError(f"truncated: the header promises {stated} frames, the file holds {packets}")


def _blocks(frames: Iterator[av.AudioFrame], channels: int, rate: int, origin: float | None) -> Iterator[np.ndarray]:
    """See `Decoder.blocks`. Where the frames' timestamps leave a gap, it is filled with silence, as a player does.

    `origin` is the timestamp of the first sample to give, in seconds, or None if the timestamps mean nothing.
    """

    def interleaver() -> av.AudioResampler:
        return av.AudioResampler("flt", frame_size=_BLOCK_FRAMES)  # it changes neither rate nor channels

    def convert(frame: av.AudioFrame | None) -> Iterator[np.ndarray]:
        for block in interleave.resample(frame):
            yield from_unit_scale(block.to_ndarray().reshape(-1, channels))

    interleave, done = interleaver(), 0
    for frame in frames:
        if frame.sample_rate != rate or frame.layout.nb_channels != channels:
            raise InputError("damaged, or several joined files: the sample rate or the channel count changes")
        late = 0 if origin is None or frame.time is None else round((frame.time - origin) * rate) - done
        gap = late if late > _JITTER_SECONDS * rate else 0
        done = Shape(done + gap + frame.samples, channels, rate).frames
        if gap:
            yield from convert(None)
            interleave = interleaver()
            for start in range(0, gap, _BLOCK_FRAMES):
                yield np.zeros((min(_BLOCK_FRAMES, gap - start), channels), np.float32)
        frame.pts = None
        yield from convert(frame)
    yield from convert(None)


def _origin(container: "av.container.InputContainer", kind: Container, first: av.AudioFrame) -> float | None:
    """The timestamp, in seconds, at which a player's clock reads 0. In a video, the sound may start later."""
    if kind.demuxer not in ("mov", "matroska", "asf"):
        return None
    if container.streams.video and container.start_time is not None:
        return container.start_time / av.time_base
    return first.time


def _stated_seconds(container: "av.container.InputContainer", stream: av.AudioStream, origin: float | None) -> float:
    if stream.duration and stream.time_base:
        delay = float((stream.start_time or 0) * stream.time_base) - (origin or 0)
        is_late = delay > _JITTER_SECONDS and "mov" in container.format.name  # other durations include the delay
        return float(stream.duration * stream.time_base) + (delay if is_late else 0)
    return (container.duration or 0) / av.time_base


@contextmanager
def decoder(file: IO[bytes], kind: Container, track: int | None = None) -> Iterator[Decoder]:
    """Read a track, counted from 0, of a file of this kind, whose container has been checked.

    FFmpeg is not left to guess the format and is allowed no protocol, so it opens nothing but these bytes: no URL, and
    no file that a playlist names.
    """
    file, stated = _mp3_frames(file) if kind.demuxer == "mp3" else (file, 0)
    file.seek(0)
    try:
        with av.open(file, "r", kind.demuxer, {"protocol_whitelist": "none"}) as container:
            stream = _stream(container, track)
            if (codec := stream.codec_context) is None:
                raise InputError("the audio is in a coding that cannot be read: convert it to WAV or FLAC")
            # libsndfile knows these codings, so it refused the header, which FFmpeg would guess at.
            if kind.sndfile and kind.demuxer != "ogg" and codec.name.startswith(("pcm", "flac", "gsm")):
                raise InputError("truncated or damaged header")
            frames = _decode(container, stream, stated)
            # An AAC header may give half the true rate, or one channel of two.
            if (first := next(frames, None)) is None:
                raise InputError("truncated, damaged or not audio: no frame can be decoded")
            channels, rate = first.layout.nb_channels, first.sample_rate
            origin = _origin(container, kind, first)
            shape = Shape(max(round(_stated_seconds(container, stream, origin) * rate), 0), channels, rate)
            yield Decoder(shape, lambda _: _blocks(chain([first], frames), channels, rate, origin))
    except av.FFmpegError as error:
        raise InputError(f"truncated, damaged or not audio: {error.strerror}") from None
