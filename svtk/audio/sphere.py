"""NIST SPHERE. libsndfile reads its header too, but ignores the length there and cannot decode shorten."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import soundfile

from svtk.audio import shorten
from svtk.audio.containers import is_padding, refuse_fewer_samples, refuse_joined
from svtk.audio.decoder import BLOCK_SAMPLES, Decoder, Shape
from svtk.audio.sndfile import read_blocks
from svtk.errors import InputError

MAGIC = b"NIST_1A"
_MAX_HEADER_BYTES = 1 << 20
_MAX_PADDING_BYTES = 1024


@dataclass(frozen=True)
class Header:
    """What a SPHERE header says."""

    size: int  # bytes
    shape: Shape
    width: int  # bytes in a sample
    subtype: str  # this and `endian` are in libsndfile's words
    endian: str
    shorten: bool


def read_header(file: IO[bytes]) -> Header:
    """Parse the header, and check that the file holds what it promises."""
    length = file.seek(0, os.SEEK_END)
    file.seek(0)
    size_line = file.read(16)[8:].strip()
    if not size_line.isdigit() or not 16 < int(size_line) <= min(length, _MAX_HEADER_BYTES):
        raise InputError(f"truncated or damaged SPHERE header: expected its size, found {size_line!r}")
    size = int(size_line)
    text, end, _ = re.sub(r";.*", "", file.read(size - 16).decode("latin-1")).partition("end_head")
    if not end:
        raise InputError("damaged SPHERE header: expected end_head, found none")
    fields = {row[0]: row[2].strip() for line in text.splitlines() if len(row := line.split(None, 2)) == 3}

    def number(name: str, default: str = "") -> int:
        value = fields.get(name, default).partition(".")[0]
        if not (value.isascii() and value.isdigit() and len(value) < 19):
            raise InputError(f"damaged SPHERE header: expected a whole number for {name}, found {value!r}")
        return int(value)

    order = fields.get("sample_byte_format", "").lower()
    companded = {"ulaw": "ULAW", "mu-law": "ULAW", "alaw": "ALAW"}
    # Old headers give the coding as the byte format.
    coding, _, compression = fields.get("sample_coding", order if order in companded else "pcm").lower().partition(",")
    width = number("sample_n_bytes", "1" if coding != "pcm" else str(len(order)) if order.isdigit() else "")
    if (coding, width) == ("pcm", 1) and ("sample_coding" not in fields or order in companded):
        raise InputError("the SPHERE header leaves open if its bytes are PCM, u-law or a-law: set sample_coding")
    subtypes = {("pcm", 1): "PCM_S8", ("pcm", 2): "PCM_16", ("pcm", 3): "PCM_24", ("pcm", 4): "PCM_32"}
    subtype = companded.get(coding) if width == 1 and coding != "pcm" else subtypes.get((coding, width))
    if subtype is None or not (compression == "" or compression.startswith("embedded-shorten")):
        raise InputError(f"expected PCM, u-law or a-law SPHERE, found {fields.get('sample_coding')!r} in {width} bytes")
    if width > 1 and not compression and order not in ("01", "10", "012", "210", "0123", "3210"):
        raise InputError(f"expected a SPHERE byte order such as 01 or 10, found {order!r}")
    endian = "LITTLE" if order.startswith("0") else "BIG"
    frames, channels, rate = number("sample_count"), number("channel_count"), number("sample_rate")
    if not 1 <= channels <= 256 or not 1 <= rate < 1 << 24:
        raise InputError(f"damaged SPHERE header: found {channels} channels at {rate} Hz")
    if channels > 1 and fields.get("channels_interleaved", "").upper() == "FALSE":
        raise InputError("expected interleaved SPHERE channels, found channels_interleaved FALSE")
    shape = Shape(frames, channels, rate)
    if compression and subtype not in ("PCM_16", "ULAW"):
        raise InputError(f"expected shorten of 16-bit PCM or u-law, found {coding} in {width} bytes")
    if not compression:
        _check_length(file, size, frames, channels * width, length)
    return Header(size, shape, width, subtype, endian, bool(compression))


def _check_length(file: IO[bytes], start: int, frames: int, frame_bytes: int, length: int) -> None:
    end, held = start + frames * frame_bytes, (length - start) // frame_bytes
    refuse_fewer_samples(frames, held)
    refuse_joined(file, end, length)
    # Other programs trust either the header or the size, so neither can be taken for the truth.
    if length - end > _MAX_PADDING_BYTES and not is_padding(file, end):
        raise InputError(f"the header promises {frames} samples, the file holds {held}: correct its sample_count")


def decoder(file: IO[bytes]) -> Decoder:
    """Read a file that starts with MAGIC."""
    header = read_header(file)
    shape = header.shape

    def plain(limit: int | None) -> Iterator[np.ndarray]:
        file.seek(header.size)
        frames, step = min(shape.frames, limit or shape.frames), BLOCK_SAMPLES // shape.channels
        for start in range(0, frames, step):
            data = io.BytesIO(file.read(min(step, frames - start) * shape.channels * header.width))
            with soundfile.SoundFile(
                data, "r", shape.rate, shape.channels, header.subtype, header.endian, "RAW"
            ) as raw:
                yield from read_blocks(raw, None)

    def shortened(limit: int | None) -> Iterator[np.ndarray]:
        file.seek(header.size)
        stream = file.read()
        refuse_joined(file, header.size + stream.find(MAGIC), header.size + len(stream))
        frames = min(shape.frames, limit or shape.frames)
        samples = shorten.decode(stream, frames, shape.channels, header.subtype == "ULAW", whole=limit is None)
        step = BLOCK_SAMPLES // shape.channels
        return (samples[start : start + step] for start in range(0, frames, step))

    return Decoder(shape, shortened) if header.shorten else Decoder(shape, plain, lambda: None)
