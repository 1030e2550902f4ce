"""WAV, FLAC, Ogg, AIFF and their kin, through libsndfile."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import soundfile

from svtk.audio import gsm
from svtk.audio.containers import refuse_fewer_samples, refuse_joined_flac
from svtk.audio.decoder import BLOCK_SAMPLES, Decoder, Shape, from_unit_scale
from svtk.errors import InputError

_UNKNOWN_LENGTH = (1 << 63) - 1


def read_blocks(sound: soundfile.SoundFile, limit: int | None) -> Iterator[np.ndarray]:
    """See `Decoder.blocks`."""
    whole_numbers = sound.subtype in ("PCM_16", "ULAW", "ALAW", "GSM610")
    frames, done = min(sound.frames, limit or sound.frames), 0
    while done < frames:
        count = min(BLOCK_SAMPLES // sound.channels, frames - done)
        block = sound.read(count, "int16" if whole_numbers else "float32", always_2d=True)
        if len(block) < count:
            refuse_fewer_samples(sound.frames, done + len(block))
        done += count
        yield block if whole_numbers else from_unit_scale(block)


def open_sound(file: IO[bytes]) -> soundfile.SoundFile | None:
    """libsndfile's view of a file, or None if the coding inside is one for FFmpeg."""
    file.seek(0)
    try:
        # By name, libsndfile reads without calling back into Python. But soundfile takes .raw to mean no header.
        if isinstance(file, io.BytesIO) or file.name.lower().endswith(".raw"):
            sound = soundfile.SoundFile(io.BytesIO(file.read()))
        else:
            sound = soundfile.SoundFile(os.fsencode(os.path.join(".", file.name)))
    except soundfile.LibsndfileError:
        return None
    if sound.subtype.startswith("MPEG"):  # libsndfile guesses its length from the first frame, and stops there
        sound.close()
        return None
    return sound


@contextmanager
def decoder(file: IO[bytes], sound: soundfile.SoundFile) -> Iterator[Decoder]:
    """Read `sound`, which is `open_sound(file)`, and close it. The container must have been checked."""
    is_gsm = (sound.format, sound.subtype, sound.channels) == ("WAV", "GSM610", 1)
    frames = gsm.count_frames(file) if is_gsm else sound.frames

    def blocks(limit: int | None) -> Iterator[np.ndarray]:
        if sound.format == "FLAC" and limit is None:
            refuse_joined_flac(file)
        wanted = min(frames, limit or frames)
        if is_gsm and sound.endian == "FILE":
            return iter([gsm.decode(file, wanted)])
        return read_blocks(sound, wanted)

    def check_end() -> None:
        if sound.format == "FLAC":  # which states its samples, but not its bytes
            sound.seek(-1, soundfile.SEEK_END)

    try:
        with sound:
            if sound.frames == _UNKNOWN_LENGTH:
                raise InputError(
                    "the header states no length, as when an encoder writes to a pipe: encode it to a file"
                )
            yield Decoder(Shape(frames, sound.channels, sound.samplerate), blocks, check_end)
    except soundfile.LibsndfileError as error:
        raise InputError(f"truncated or damaged: {error.error_string}") from None
