"""MP3, whose length libsndfile guesses from the first frame unless a Xing header gives it, and never reads past."""

import io
import re

import numpy as np
import soundfile

from svtk.errors import InputError

_MAX_UNREAD_SECONDS = 0.5  # the encoder's padding and a closing tag stay unread


def decode(data: bytes) -> tuple[np.ndarray, bool]:
    """(N, channels) float32 samples from -1 to 1, and whether the file states its length."""
    file = io.BytesIO(data)
    with soundfile.SoundFile(file) as sound:
        start = file.tell()
        samples = sound.read(sound.frames, "float32", always_2d=True)
        seconds, used = len(samples) / sound.samplerate, file.tell() - start
        unread = len(file.read().partition(b"APETAGEX")[0])  # an APE tag may hold a picture
    if unread * seconds > _MAX_UNREAD_SECONDS * used:
        raise InputError(
            f"only the first {seconds:.1f} s can be read, since this MP3 states no length or is several joined: "
            "convert it to WAV or FLAC"
        )
    return samples, bool(re.search(rb"(Xing|Info)\0\0\0[\x01-\x0f]", data[:start]))
