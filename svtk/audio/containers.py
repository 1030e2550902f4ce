"""Whether an audio file holds what its container says. libsndfile reads a short or a long one without complaint."""

import os
import re
import struct
from typing import IO, NamedTuple

import soundfile

from svtk.errors import InputError

# What sox, ffmpeg and arecord put in a header when they cannot go back to write the length.
_PLACEHOLDERS = (
    range(0x7EFFFF00, 0x7F000009), range(0x7FFFEF00, 0x7FFFF001), range(0x7FFFFFFF, 0x80000001),
    range(0xFFFFFFFF, 0x100000000), range(-1, 0),
)  # fmt: skip
_MAX_CHUNKS = 1000  # before the audio
_MAX_STRAY_BYTES = 8192  # half a second of telephone speech
_OGG_FIRST_PAGE, _OGG_LAST_PAGE = 2, 4


class _Layout(NamedTuple):
    start: int  # of the first chunk
    head: struct.Struct  # a chunk's name and size
    audio: bytes
    align: int


_LAYOUTS = {
    b"RIFF": _Layout(12, struct.Struct("<4sI"), b"data", 2),
    b"RIFX": _Layout(12, struct.Struct(">4sI"), b"data", 2),
    b"FORM": _Layout(12, struct.Struct(">4sI"), b"SSND", 2),
    b"caff": _Layout(8, struct.Struct(">4sq"), b"data", 1),
}
# AU, RF64 and W64: the header's fields that, with the bytes that they leave out, add up to the file's length.
_LENGTHS = {b".snd": (">4xII", 0), b"dns.": ("<4xII", 0), b"RF64": ("<20xQ", 8), b"riff": ("<16xQ", 0)}
# Where libsndfile's log has the header's count of samples, for formats whose length it takes from the file's size.
_STATED_FRAMES = {
    "AVR": r"Frames +: (\d+)",
    "MPC2K": r"Frames +: (\d+)",
    "MAT5": r"Cols : (\d+)",
    "WVE": r"Data length (\d+)",
}


def _read_at(file: IO[bytes], offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def _is_placeholder(size: int) -> bool:
    return any(size in span for span in _PLACEHOLDERS)


def _refuse_short(promised: int, held: int) -> None:
    if promised > held + 1 and not _is_placeholder(promised):
        raise InputError(f"truncated: the header promises {promised} bytes, the file holds {held}")


def refuse_fewer_samples(promised: int, held: int) -> None:
    if held < promised:
        raise InputError(f"truncated: the header promises {promised} samples, the file holds {held}")


def _find_audio(file: IO[bytes], layout: _Layout, length: int) -> tuple[int, int] | None:
    """The audio chunk's offset and stated size, in bytes."""
    at = layout.start
    for _ in range(_MAX_CHUNKS):
        if not 0 < at <= length - layout.head.size:
            break
        name, size = layout.head.unpack(_read_at(file, at, layout.head.size))
        if name == layout.audio:
            return at + layout.head.size, size
        at += layout.head.size + size + size % layout.align
    return None


def _is_metadata(file: IO[bytes], layout: _Layout, at: int, length: int) -> bool:
    """Whether a chunk, a tag or padding starts here, rather than more audio."""
    head = _read_at(file, at, layout.head.size)
    name, size = layout.head.unpack(head)
    if head.startswith((b"ID3", b"TAG", b"APETAGEX")):
        return True
    if not any(head):
        return not any(block.strip(b"\0") for block in iter(lambda: file.read(1 << 20), b""))
    return bool(re.fullmatch(rb"[ -~]{4}", name)) and 0 <= size < length - at


def _check_chunk(file: IO[bytes], layout: _Layout, start: int, size: int, length: int) -> None:
    _refuse_short(size, length - start)
    if length - start - size <= _MAX_STRAY_BYTES or _is_placeholder(size):
        return
    # Some writers leave out the byte that makes a chunk's length even.
    if not any(_is_metadata(file, layout, start + size + pad, length) for pad in {0, size % layout.align}):
        raise InputError(
            f"the header covers {size} bytes of the {length - start} that follow it, as when a recorder was stopped: "
            "mend the header"
        )


def _check_ogg(file: IO[bytes], length: int) -> None:
    at = flags = streams = 0
    while len(page := _read_at(file, at, 27 + 255)) >= 27 and page.startswith(b"OggS"):
        flags, segments = page[5], page[26]
        if flags & _OGG_FIRST_PAGE and page.startswith((b"\x01vorbis", b"OpusHead"), 27 + segments):
            streams += 1
        at += 27 + segments + sum(page[27 : 27 + segments])
    if streams > 1:
        raise InputError("holds several Ogg streams, of which only the first can be read: part them")
    if at > length or not flags & _OGG_LAST_PAGE:
        raise InputError("truncated: the file ends before its stream does")


def refuse_joined(file: IO[bytes], end: int, length: int) -> None:
    """`end` is where the header says that the file ends, and `length` is where it does."""
    if 0 < end < length and _read_at(file, end, 4) == _read_at(file, 0, 4):
        raise InputError("holds several joined files, of which only the first can be read: part them")


def _check_log(sound: soundfile.SoundFile) -> None:
    log = sound.extra_info
    if sound.format in _STATED_FRAMES and (stated := re.findall(_STATED_FRAMES[sound.format], log)):
        refuse_fewer_samples(int(stated[-1]), sound.frames)
    sizes = r"^\s*(?:data|SSND|BODY|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)"
    for promised, held in re.findall(sizes, log, re.MULTILINE):
        _refuse_short(int(promised), int(held))
    # A line with a colon is the file's own text. "data chunk seems to be truncated" is said of whole GSM files too.
    if re.search(r"^[^:\n]*([Ff]ile seems to be truncated|a truncated file)", log, re.MULTILINE):
        raise InputError("truncated: the file ends before its stream does")


def check_container(file: IO[bytes], sound: soundfile.SoundFile) -> None:
    """`sound` is libsndfile's view of the file, whose position is kept.

    Its log serves only for formats that state their length before any text, since long text fills it up.
    """
    position, length = file.tell(), file.seek(0, os.SEEK_END)
    magic = _read_at(file, 0, 4)
    if magic == b"OggS":
        _check_ogg(file, length)
    elif (layout := _LAYOUTS.get(magic)) and (audio := _find_audio(file, layout, length)):
        if audio[1] or not sound.frames:  # libsndfile mends some headers that were left at 0
            _check_chunk(file, layout, *audio, length)
    else:
        _check_log(sound)
        if magic in _LENGTHS:
            fields, rest = _LENGTHS[magic]
            stated = struct.unpack_from(fields, _read_at(file, 0, 28).ljust(28, b"\0"))
            refuse_joined(file, sum(stated) + rest, length)
    file.seek(position)


def refuse_joined_flac(content: bytes) -> None:
    if len(re.findall(b"fLaC[\0\x80]\0\0\x22", content)) > 1:
        raise InputError("holds several FLAC streams, of which only the first can be read: part the files")
