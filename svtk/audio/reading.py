"""Reading audio: SPHERE and whatever libsndfile knows, from a file or a command."""

import io
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import IO

import numpy as np
import soundfile

from svtk.audio import containers, mp3, sphere
from svtk.errors import InputError, located
from svtk.io.files import is_command, is_stream, note_input, open_input, permit_command
from svtk.io.ledger import state_of

# The endings by which a folder's recordings are found. A file's format is told by its content.
ENDINGS = (
    ".sph", ".nist", ".wv1", ".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc",
    ".au", ".snd", ".caf", ".w64", ".rf64", ".m4a", ".mp4", ".mov", ".3gp", ".aac", ".amr", ".webm", ".mka", ".mkv",
    ".wma",
)  # fmt: skip
MAX_SAMPLES = 1 << 29  # over all channels: 18 hours at 8 kHz, or 93 minutes of 48 kHz stereo
_UNKNOWN_LENGTH = (1 << 63) - 1
_MAX_LEVEL = 1 << 16  # times full scale; float files on the 16-bit scale stay below it


@dataclass(frozen=True)
class Source:
    """The value of a wav.scp line."""

    path: str  # or a command, if it ends in `|`
    channel: int | None = None  # side A is 0
    typed: bool = False  # on the command line, where any pipe will do and a command needs no permission

    @classmethod
    def parse(cls, value: str) -> "Source":
        """Understand the two commands that only pick a side, so that they need not be run."""
        if not is_command(value):
            return cls(value)
        quoted = r"""(?:[^\s'"\\$`|&;<>()*?]|'[^']*'|"[^"$`\\]*"|\\.)+"""
        for pattern in (
            rf"(?:\S*/)?sph2pipe(?:\s+(?:-f\s+(?:wav|rif)|-p|-c\s*(?P<side>[1-9])))*\s+(?P<path>(?!-){quoted})\s*\|",
            rf"sox\s+(?P<path>(?!-){quoted})\s+-t\s+wav\s+-\s+remix\s+(?P<side>[1-9])\s*\|",
        ):
            if (match := re.fullmatch(pattern, value)) and not is_command(path := shlex.split(match["path"])[0]):
                path = os.path.expanduser(path) if match["path"].startswith("~") else path
                return cls(path, int(match["side"]) - 1 if match["side"] else None)
        return cls(value)

    def __str__(self) -> str:
        """A wav.scp value that Kaldi reads the same way."""
        if self.path.lower().endswith(".sph"):
            side = "" if self.channel is None else f" -c {self.channel + 1}"
            return f"sph2pipe -f wav -p{side} {shlex.quote(self.path)} |"
        if self.channel is None:
            return self.path
        return f"sox {shlex.quote(self.path)} -t wav - remix {self.channel + 1} |"


@dataclass(frozen=True)
class Shape:
    frames: int
    channels: int
    rate: int


def _read_pipe(path: str) -> bytes:
    with open_input(path) as pipe:
        data = pipe.read()
    if data.startswith(b"RIFF") and (at := data.find(b"data\0\0\0\0", 0, 256)) > 0:  # 0 is a placeholder too
        data = data[: at + 4] + b"\xff" * 4 + data[at + 8 :]
    return data


_read_typed_pipe = cache(_read_pipe)  # it flows once, and may be named for each of its sides


@contextmanager
def _open_bytes(path: str, typed: bool) -> Iterator[IO[bytes]]:
    if not (is_stream(path) if typed else is_command(path)):
        try:
            with open(note_input(path), "rb") as file:
                yield file
        except OSError as error:
            if re.fullmatch(r".+\.ark:\d+", path):
                raise InputError(f"audio in a Kaldi archive needs Kaldi: write `wav-copy {path} - |`") from None
            raise InputError(error.strerror or str(error)) from None
        return
    if not typed:
        permit_command(path)
    yield io.BytesIO(_read_typed_pipe(path) if typed else _read_pipe(path))


def _check_limit(shape: Shape) -> Shape:
    if shape.frames == _UNKNOWN_LENGTH:
        raise InputError("the header states no length, as when an encoder writes to a pipe: encode it to a file")
    if shape.frames * shape.channels > MAX_SAMPLES:
        raise InputError(f"expected at most {MAX_SAMPLES} samples, found a header with {shape.frames * shape.channels}")
    return shape


@contextmanager
def _open_sound(
    path: str, typed: bool = False
) -> Iterator[tuple[Shape, IO[bytes], soundfile.SoundFile | sphere.Header]]:
    with located(path), _open_bytes(path, typed) as file:
        try:
            if file.read(len(sphere.MAGIC)) == sphere.MAGIC:
                header = sphere.read_header(file)
                yield _check_limit(Shape(header.frames, header.channels, header.rate)), file, header
            else:
                file.seek(0)
                with soundfile.SoundFile(
                    file if isinstance(file, io.BytesIO) else file.name.encode(errors="surrogateescape")
                ) as sound:
                    containers.check_container(file, sound)
                    yield _check_limit(Shape(sound.frames, sound.channels, sound.samplerate)), file, sound
        except soundfile.LibsndfileError as error:
            if path.lower().endswith(".m4a"):
                raise InputError("M4A cannot be read: convert it to WAV or FLAC") from None
            raise InputError(f"truncated, damaged or not audio: {error.error_string}") from None
        except TypeError:  # soundfile's answer to a name that ends in .raw
            raise InputError("expected audio with a header, found raw samples") from None


def _samples(shape: Shape, file: IO[bytes], sound: soundfile.SoundFile) -> np.ndarray:
    """(N, channels) on the 16-bit scale."""
    stated = True
    if sound.subtype in ("PCM_16", "ULAW", "ALAW", "GSM610"):
        samples = sound.read(shape.frames, "int16", always_2d=True)
    else:
        if sound.subtype.startswith("MPEG"):
            file.seek(0)
            samples, stated = mp3.decode(file.read())
        else:
            samples = sound.read(shape.frames, "float32", always_2d=True)
        if samples.size and not max(samples.max(), -samples.min()) < _MAX_LEVEL:
            raise InputError("expected finite samples near the range -1 to 1, found NaN or huge values")
        samples *= 32768
    if stated:
        containers.refuse_fewer_samples(shape.frames, len(samples))
    return samples


def probe(path: str) -> Shape:
    """The header's figures, checked against the file's size, without decoding."""
    with _open_sound(path) as (shape, _, _):
        return shape


def check_length(path: str) -> Shape:
    """Like `probe`, and also finds cuts that only a decoder sees. Shorten is too slow to decode here."""
    with _open_sound(path) as (shape, file, sound):
        if isinstance(sound, sphere.Header):
            return shape
        if sound.subtype.startswith("MPEG"):
            return replace(shape, frames=len(_samples(shape, file, sound)))
        if sound.format in ("FLAC", "SDS"):
            sound.seek(-1, soundfile.SEEK_END)
        return shape


def read_start(path: str) -> np.ndarray | None:
    """The first second, (N, channels) on the 16-bit scale; None for shorten, which is only decoded whole."""
    with _open_sound(path) as (shape, file, sound):
        if not isinstance(sound, sphere.Header):
            return sound.read(min(shape.frames, shape.rate), "float32", always_2d=True) * 32768
        if sound.shorten:
            return None
        with sphere.open_samples(file, replace(sound, frames=min(shape.frames, shape.rate))) as decoded:
            return decoded.read(dtype="float32", always_2d=True) * 32768


@lru_cache(maxsize=1)  # both sides, and all segments, of a recording come from one decoding
def _decode(path: str, typed: bool, state: str) -> tuple[np.ndarray, int]:
    with _open_sound(path, typed) as (shape, file, sound):
        if isinstance(sound, sphere.Header):
            with sphere.open_samples(file, sound) as decoded:
                return _samples(shape, file, decoded), shape.rate
        samples = _samples(shape, file, sound)
        if sound.format == "FLAC":
            file.seek(0)
            containers.refuse_joined_flac(file.read())
        return samples, shape.rate


def choose_channel(channel: int | None, channels: int) -> int:
    if channel is None and channels > 1:
        raise InputError(
            f"has {channels} channels and no side is named: add :A or :B in the list, or a fifth field in segments"
        )
    if channel is not None and channel >= channels:
        raise InputError(f"expected side {chr(ord('A') + min(channel, 25))}, found only {channels} channel(s)")
    return channel or 0


def read_audio(source: Source) -> tuple[np.ndarray, int]:
    """(N,) samples on the 16-bit scale, whatever the sample format, and their rate in Hz."""
    samples, rate = _decode(source.path, source.typed, str(state_of(source.path)))
    with located(source.path):
        return samples[:, choose_channel(source.channel, samples.shape[1])], rate
