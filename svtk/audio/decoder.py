"""What the reader of every format offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from svtk.errors import InputError

MAX_SAMPLES = 1 << 29  # over all channels: 18 hours at 8 kHz, or 93 minutes of 48 kHz stereo
BLOCK_SAMPLES = 1 << 18  # over all channels: what a decoder gives at a time


@dataclass(frozen=True)
class Shape:
    """The size of a recording, which must be within the limit."""

    frames: int  # samples in each channel
    channels: int
    rate: int  # Hz

    def __post_init__(self) -> None:
        if self.frames * self.channels > MAX_SAMPLES:
            raise InputError(f"expected at most {MAX_SAMPLES} samples, found {self.frames * self.channels}")


@dataclass(frozen=True)
class Decoder:
    """An open recording. Only one of its two functions may be called, once."""

    shape: Shape  # by the header; for MP3, AAC and the like its length is an estimate
    # blocks(limit) gives (n, channels) arrays, int16 or float32, on the 16-bit scale. With a limit, the caller will
    # stop after that many frames. Without, a recording that is not whole raises InputError.
    blocks: Callable[[int | None], Iterator[np.ndarray]]
    # Finds a cut with less work than decoding. None where there is no such way.
    check_end: Callable[[], object] | None = None


def choose_track(track: int | None, tracks: int) -> int:
    """The index of the audio track to read, of `tracks` that could be meant."""
    if not tracks:
        raise InputError("expected an audio track, found none")
    if track is None and tracks > 1:
        raise InputError(f"has {tracks} audio tracks and none is named: add :track1 or :track2 to its name")
    if track is not None and track >= tracks:
        raise InputError(f"expected audio track {track + 1}, found only {tracks}")
    return track or 0


def from_unit_scale(block: np.ndarray) -> np.ndarray:
    """Float samples whose full scale is 1, on the 16-bit scale."""
    # Some programs write floats that are on the 16-bit scale already. Their level is wrong, but harmless.
    if block.size and not max(block.max(), -block.min()) < 1 << 16:
        raise InputError("expected finite samples near the range -1 to 1, found NaN or huge values")
    return block * np.float32(32768)
