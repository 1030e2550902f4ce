"""Which container a file is, and whether it holds what it says. Decoders read a short one without complaint."""

import os
import re
import struct
from collections.abc import Callable
from functools import partial
from typing import IO, NamedTuple

from svtk.errors import InputError
from svtk.io.signatures import AUDIO

# What sox, ffmpeg and arecord put in a header when they cannot go back to write the length.
_PLACEHOLDERS = (
    range(0x7EFFFF00, 0x7F000009), range(0x7FFFEF00, 0x7FFFF001), range(0x7FFFFFFF, 0x80000001),
    range(0xFFFFFFFF, 0x100000000), range(-1, 0), range((1 << 63) - 1, 1 << 64),
)  # fmt: skip
_MAX_CHUNKS = 1000  # before the audio
_MAX_STRAY_BYTES = 8192  # half a second of telephone speech
_OGG_FIRST_PAGE, _OGG_LAST_PAGE = 2, 4
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MATROSKA_CLUSTER = bytes.fromhex("1f43b675")
_JOINED = "holds several joined files, of which only the first can be read: split them"


def _read_at(file: IO[bytes], offset: int, count: int) -> bytes:
    """Zeros stand for what lies past the end."""
    file.seek(offset)
    return file.read(count).ljust(count, b"\0")


def _is_placeholder(size: int) -> bool:
    return any(size in span for span in _PLACEHOLDERS)


def _refuse_short(promised: int, held: int) -> None:
    if promised > held + 1 and not _is_placeholder(promised):  # some writers leave out a last byte of padding
        raise InputError(f"truncated: the header promises {promised} bytes, the file holds {held}")


def refuse_fewer_samples(promised: int, held: int) -> None:
    """Both count the samples of one channel."""
    if held < promised:
        raise InputError(f"truncated: the header promises {promised} samples, the file holds {held}")


def refuse_joined(file: IO[bytes], end: int, length: int) -> None:
    """`end` is where the header says that the file ends, and `length` is where it does."""
    if 0 < end < length and _read_at(file, end, 4) == _read_at(file, 0, 4):
        raise InputError(_JOINED)


def refuse_joined_flac(file: IO[bytes]) -> None:
    """FLAC states no length in bytes, so this searches the whole file for a second header. Its position is kept."""
    position, headers, tail = file.tell(), 0, b""
    file.seek(0)
    while block := file.read(1 << 20):
        headers += len(re.findall(b"fLaC[\0\x80]\0\0\x22", tail + block))
        tail = block[-7:]
    file.seek(position)
    if headers > 1:
        raise InputError(_JOINED)


def is_padding(file: IO[bytes], start: int) -> bool:
    """Whether the file has only zeros from `start` on."""
    file.seek(start)
    return not any(block.strip(b"\0") for block in iter(lambda: file.read(1 << 20), b""))


def _is_metadata(file: IO[bytes], head: struct.Struct, at: int, length: int) -> bool:
    """Whether a chunk, a tag or padding starts here, rather than more audio."""
    found = _read_at(file, at, head.size)
    name, size = head.unpack(found)
    is_chunk = bool(re.fullmatch(rb"[ -~]{4}", name)) and 0 <= size < length - at
    return is_chunk or found.startswith((b"ID3", b"TAG", b"APETAGEX")) or is_padding(file, at)


def _find_chunk(
    file: IO[bytes], at: int, head: struct.Struct, wanted: bytes, align: int, length: int
) -> tuple[int, int]:
    """The offset and stated size of a chunk's content. From `at` on, each chunk starts with a name and a size."""
    for _ in range(_MAX_CHUNKS):
        if not 0 < at <= length - head.size:
            break
        name, size = head.unpack(_read_at(file, at, head.size))
        if name == wanted:
            return at + head.size, size
        at += head.size + size + size % align
    raise InputError("truncated or damaged: the header is not followed by audio")


class WavAudio(NamedTuple):
    """The audio of a WAV file."""

    offset: int  # in bytes
    size: int  # in bytes
    stated_frames: int  # by the `fact` chunk, or 0 if there is none


def wav_audio(file: IO[bytes]) -> WavAudio:
    """Find the audio in a RIFF or RIFX file whose container has been checked."""
    order, length = ">" if _read_at(file, 0, 4) == b"RIFX" else "<", file.seek(0, os.SEEK_END)
    head = struct.Struct(order + "4sI")
    offset, size = _find_chunk(file, 12, head, b"data", 2, length)
    try:
        (stated,) = struct.unpack(order + "I", _read_at(file, _find_chunk(file, 12, head, b"fact", 2, offset)[0], 4))
    except InputError:
        stated = 0
    return WavAudio(offset, min(size or length, length - offset), stated)


def _check_chunks(first: int, fields: str, audio: bytes, align: int, file: IO[bytes], length: int) -> None:
    """WAV, AIFF and CAF, whose chunks start at `first` and have these header `fields`."""
    head = struct.Struct(fields)
    start, size = _find_chunk(file, first, head, audio, align, length)
    _refuse_short(size, length - start)
    if first == 12:  # the whole file is one chunk too
        refuse_joined(file, head.size + head.unpack(_read_at(file, 0, head.size))[1], length)
    if size < -1:
        raise InputError(f"damaged: the header promises {size} bytes")
    # libsndfile reads to the end of an AIFF whose size was left at 0, and of a WAV that it began and never closed.
    unclosed = size == 0 and _read_at(file, 0, 8).startswith((b"FORM", b"RIFF\x08\0\0\0"))
    if length - start - size <= _MAX_STRAY_BYTES or _is_placeholder(size) or unclosed:
        return
    # Some writers leave out the byte that makes a chunk's length even.
    if not any(_is_metadata(file, head, start + size + pad, length) for pad in {0, size % align}):
        raise InputError(
            f"the header covers {size} bytes of the {length - start} that follow it, as when a recorder was stopped: "
            "repair the header"
        )


def _check_total(fields: str, rest: int, file: IO[bytes], length: int) -> None:
    """AU, RF64 and W64, where these fields of the header and `rest` add up to the file's length."""
    stated = struct.unpack_from(fields, _read_at(file, 0, 28))
    if not _is_placeholder(stated[-1]):
        _refuse_short(sum(stated) + rest, length)
        refuse_joined(file, sum(stated) + rest, length)


def _check_ogg(file: IO[bytes], length: int) -> None:
    at = flags = streams = 0
    while (page := _read_at(file, at, 27 + 255 + 8)).startswith(b"OggS"):
        flags, segments = page[5], page[26]
        if flags & _OGG_FIRST_PAGE and page.startswith(
            (b"\1vorbis", b"OpusHead", b"\x7fFLAC", b"Speex"), 27 + segments
        ):
            streams += 1
        at += 27 + segments + sum(page[27 : 27 + segments])
    if streams > 1:
        raise InputError("holds several Ogg streams, of which only the first can be read: split them")
    if at > length or not flags & _OGG_LAST_PAGE:
        raise InputError("truncated: the file ends before its stream does")


def _check_mp4(file: IO[bytes], length: int) -> None:
    """The file is a row of boxes. Each starts with its size, where 0 is to the end and 1 means that 64 bits follow."""
    at = 0
    while at < length:
        size, name, long_size = struct.unpack(">I4sQ", _read_at(file, at, 16))
        size = long_size if size == 1 else size
        if at and name == b"ftyp":
            raise InputError(_JOINED)
        if size < 8 or (size > length - at and name not in (b"mdat", b"moov", b"moof")):  # as a phone's own trailer
            return
        at += size
    _refuse_short(at, length)


def _hole(at: int) -> InputError:
    """FFmpeg skips what it cannot parse, and the lost audio would then pass for a pause in the recording."""
    return InputError(f"damaged: a part is missing at byte {at}")


def _matroska_element(file: IO[bytes], at: int) -> tuple[bytes, int, int | None]:
    """An element's name, the offset of its content, and its size in bytes, which a live recording leaves open.

    The name and the size each give their own width by their leading zero bits.
    """
    head = _read_at(file, at, 12)
    name = head[: min(9 - head[0].bit_length(), 4)]
    field = head[len(name) :]
    width = min(9 - field[0].bit_length(), 8)
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(field[:width]) & unknown
    return name, at + len(name) + width, None if size == unknown else size


def _check_matroska(file: IO[bytes], length: int) -> None:
    """A header and a segment. The segment is a row of elements, and its clusters are rows of coded frames."""
    _, start, size = _matroska_element(file, 0)
    _, at, segment = _matroska_element(file, min(start + (size or 0), length))
    end = length if segment is None else at + segment
    _refuse_short(max(at, end), length)
    refuse_joined(file, end, length)
    while at < end:
        name, start, size = _matroska_element(file, at)
        following = start if size is None or name == _MATROSKA_CLUSTER else start + size
        if name[0] < 0x10 or following > end:
            if segment is None and (name[0] or is_padding(file, at)):  # a live recording may stop anywhere
                return
            raise _hole(at)
        at = following


def _check_asf(file: IO[bytes], length: int) -> None:
    """A header, 50 bytes that open the data, and packets of one size. A packet's first two bytes hold flags."""
    properties = _read_at(file, 0, min(length, 1 << 24)).partition(_ASF_FILE_PROPERTIES)[2]
    stated, packets, packet_bytes = struct.unpack("<24xQ8xQ28xI", properties[:80].ljust(80, b"\0"))
    _refuse_short(stated, length)
    refuse_joined(file, stated, length)
    first = int.from_bytes(_read_at(file, 16, 8), "little") + 50
    for at in range(first, min(first + packets * packet_bytes, length), packet_bytes or 1):
        if not any(_read_at(file, at, 2)):
            raise _hole(at)


class Container(NamedTuple):
    """A kind of file."""

    magic: bytes  # a pattern for its first bytes
    demuxer: str  # FFmpeg's name for it
    sndfile: bool  # libsndfile is tried first
    check: Callable[[IO[bytes], int], None] | None = None  # given the file and its length in bytes


_MP3 = Container(AUDIO["mp3"], "mp3", False)
_GSM = Container(rb"[\xd0-\xdf]", "gsm", True)
_CONTAINERS = (
    Container(AUDIO["wav"], "wav", True, partial(_check_chunks, 12, "<4sI", b"data", 2)),
    Container(AUDIO["big-endian wav"], "wav", True, partial(_check_chunks, 12, ">4sI", b"data", 2)),
    Container(AUDIO["aiff"], "aiff", True, partial(_check_chunks, 12, ">4sI", b"SSND", 2)),
    Container(AUDIO["caf"], "caf", True, partial(_check_chunks, 8, ">4sq", b"data", 1)),
    Container(AUDIO["au"], "au", True, partial(_check_total, ">4xII", 0)),
    Container(AUDIO["little-endian au"], "au", True, partial(_check_total, "<4xII", 0)),
    Container(AUDIO["rf64"], "wav", True, partial(_check_total, "<20xQ", 8)),
    Container(AUDIO["w64"], "w64", True, partial(_check_total, "<16xQ", 0)),
    Container(AUDIO["ogg"], "ogg", True, _check_ogg),
    Container(AUDIO["flac"], "flac", True),
    Container(AUDIO["mp4"], "mov", False, _check_mp4),
    Container(AUDIO["matroska"], "matroska", False, _check_matroska),
    Container(AUDIO["asf"], "asf", False, _check_asf),
    Container(AUDIO["amr"], "amr", False),
    Container(AUDIO["aac"], "aac", False),
    _MP3,
)


def skip_id3(file: IO[bytes]) -> int:
    """Where the file starts, after the tags that some programs put before any format."""
    at = 0
    while (tag := _read_at(file, at, 10)).startswith(b"ID3"):
        at += 10 + sum((byte & 127) << 7 * place for place, byte in enumerate(reversed(tag[6:])))
    return at


def identify(file: IO[bytes], name: str) -> Container:
    """The container, by the first bytes. The name counts only for bare GSM, and for MP3 that starts within a frame."""
    head = _read_at(file, 0, 12)
    for container in _CONTAINERS:
        if re.match(container.magic, head, re.DOTALL):
            return container
    if name.lower().endswith(".gsm") and re.match(_GSM.magic, head):
        return _GSM
    if name.lower().endswith(".mp3"):
        return _MP3
    raise InputError(
        "not audio, or in a format that is not read: expected a header such as that of WAV, FLAC, SPHERE, MP3 or M4A, "
        f"found {head.rstrip(bytes(1))!r}"
    )


def check_container(file: IO[bytes], container: Container) -> None:
    """Refuse a file that is shorter than its container says, or that holds audio which a decoder would leave out."""
    if container.check:
        container.check(file, file.seek(0, os.SEEK_END))
