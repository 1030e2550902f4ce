"""NIST SPHERE. libsndfile reads its header too, but ignores the length there and cannot decode shorten."""

import io
import os
from dataclasses import dataclass
from typing import IO

import soundfile

from svtk.audio.containers import refuse_fewer_samples, refuse_joined
from svtk.errors import InputError

MAGIC = b"NIST_1A"
_MAX_HEADER_BYTES = 1 << 20


@dataclass(frozen=True)
class Header:
    size: int
    frames: int
    channels: int
    rate: int
    width: int
    subtype: str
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
    text, end, _ = file.read(size - 16).decode("latin-1").partition("end_head")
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
    width = number("sample_n_bytes", "" if coding == "pcm" else "1")
    if (coding, width) == ("pcm", 1) and ("sample_coding" not in fields or order in companded):
        raise InputError("the SPHERE header leaves open if its bytes are PCM, u-law or a-law: set sample_coding")
    subtypes = {("pcm", 1): "PCM_S8", ("pcm", 2): "PCM_16", ("pcm", 3): "PCM_24", ("pcm", 4): "PCM_32"}
    subtype = companded.get(coding) if width == 1 and coding != "pcm" else subtypes.get((coding, width))
    if subtype is None or not (compression == "" or compression.startswith("embedded-shorten")):
        raise InputError(f"expected PCM, u-law or a-law SPHERE, found {fields.get('sample_coding')!r} in {width} bytes")
    if width > 1 and order not in ("01", "10", "012", "210", "0123", "3210"):
        raise InputError(f"expected a SPHERE byte order such as 01 or 10, found {order!r}")
    endian = "LITTLE" if order.startswith("0") else "BIG"
    frames, channels, rate = number("sample_count"), number("channel_count"), number("sample_rate")
    if not 1 <= channels <= 256 or not 1 <= rate < 1 << 24:
        raise InputError(f"damaged SPHERE header: found {channels} channels at {rate} Hz")
    if channels > 1 and fields.get("channels_interleaved", "").upper() == "FALSE":
        raise InputError("expected interleaved SPHERE channels, found channels_interleaved FALSE")
    if not compression:
        refuse_fewer_samples(frames, (length - size) // (channels * width))
        refuse_joined(file, size + frames * channels * width, length)
    return Header(size, frames, channels, rate, width, subtype, endian, bool(compression))


def open_samples(file: IO[bytes], header: Header) -> soundfile.SoundFile:
    file.seek(0 if header.shorten else header.size)
    if not header.shorten:
        data = io.BytesIO(file.read(header.frames * header.channels * header.width))
        return soundfile.SoundFile(data, "r", header.rate, header.channels, header.subtype, header.endian, "RAW")
    import desphere

    content = file.read()
    refuse_joined(file, content.find(MAGIC, header.size), len(content))
    try:
        return soundfile.SoundFile(io.BytesIO(desphere.transcode_bytes(content)))
    except (desphere.DesphereError, ValueError, OverflowError) as error:
        raise InputError(f"cannot decode the shorten stream: {error}") from None
