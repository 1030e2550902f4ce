"""Whether several channels hold one source, as a stereo microphone gives, or several, as the sides of a call do.

One channel of a single source stands for the recording. Channels are never mixed.
"""

import numpy as np

from svtk.errors import InputError

FRAME_SECONDS = 0.05
BAND = 300, 3400  # Hz: wind and hum lie below it, and two microphones differ most above it
NEARLY_LOUDEST = 6.0  # dB within which an earlier channel is preferred to the loudest
FAINT = 25.0  # dB below the loudest channel, from which one may be unused
EXCESS = 8.0  # dB above what the other channel and its own noise explain, from which a sound is a channel's own
OWN_SECONDS, OWN_SHARE = 0.3, 0.005  # own sound beyond both, which is about a word, is a second source
ALIKE = 0.2  # the least correlation between the fine structure of two channels' spectra, such as a voice's harmonics


class SideNeeded(InputError):
    """A recording whose two channels differ, and of which no side is named."""


def choose_channel(channel: int | None, channels: int) -> int:
    """The index of the channel to read, of `channels` that hold different sources."""
    if channel is None and channels > 1:
        raise (SideNeeded if channels == 2 else InputError)(
            f"has {channels} channels that differ, as the sides of a call do, and no side is named: add :A or :B to "
            "its name, or a fifth field in segments"
        )
    if channel is not None and channel >= channels:
        raise InputError(f"expected side {chr(ord('A') + min(channel, 25))}, found only {channels} channel(s)")
    return channel or 0


def _are_copies(block: np.ndarray) -> bool:
    """Whether all channels equal the first, but for dither or a lossy coder's noise 40 dB below it."""
    first = block[:, :1].astype(np.float32)
    return bool(np.square(block[:, 1:] - first).mean(0).max() <= 1 + 1e-4 * np.square(first).mean())


def _has_own_sound(levels: np.ndarray, other: np.ndarray) -> bool:
    """Whether a channel holds more than its noise and an echo of the other, as in Geigel's double-talk detector.

    Both are (T,) levels in dB. The echo's gain is the usual difference where the other channel is loud.
    """
    loud = other >= np.quantile(other, 0.99) - 15
    held = np.lib.stride_tricks.sliding_window_view(np.pad(other, (2, 1), "edge"), 4).max(1)  # delay and reverberation
    explained = np.maximum(held + np.median((levels - other)[loud]), np.quantile(levels, 0.1))
    return bool((levels > explained + EXCESS).sum() > max(OWN_SECONDS / FRAME_SECONDS, OWN_SHARE * loud.sum()))


class ChannelMeter:
    """Follows the level of each channel while a recording is decoded, so that none has to be held."""

    def __init__(self, channels: int, rate: int) -> None:
        self._size = max(2, round(FRAME_SECONDS * rate))
        self._rest = np.empty((channels, 0), np.float32)
        self._powers: list[np.ndarray] = []
        self._products = np.zeros((channels, channels))  # of the fine structure, summed over frames and bins
        self._copies = True

    def add(self, block: np.ndarray) -> None:
        """Take the next (n, channels) samples, on the 16-bit scale."""
        self._copies = self._copies and (not len(block) or _are_copies(block))
        samples = np.concatenate([self._rest, block.T], axis=1, dtype=np.float32)
        count = samples.shape[1] // self._size
        frames = samples[:, : count * self._size].reshape(len(samples), count, self._size)
        self._rest = samples[:, count * self._size :]
        low, high = (round(hertz * FRAME_SECONDS) for hertz in BAND)
        spectra = np.abs(np.fft.rfft(frames * np.hanning(self._size).astype(np.float32))[..., low:high]) / self._size
        self._powers.append(np.square(spectra).sum(2))
        fine = np.diff(np.sqrt(spectra)).reshape(len(samples), -1)  # the root keeps the loudest harmonic from ruling
        self._products += fine @ fine.T

    def lone_source(self) -> int | None:
        """The channel that stands for all, or None if they may hold several sources."""
        if self._copies:
            return 0
        levels = 10 * np.log10(np.concatenate(self._powers, axis=1) + 0.1)  # dither is as good as silence
        if not levels.size:
            return None
        peaks = np.quantile(levels, 0.99, axis=1)
        main = int(np.argmax(peaks >= peaks.max() - NEARLY_LOUDEST))
        norms = np.sqrt(self._products.diagonal())
        for other in np.delete(np.arange(len(levels)), main):
            alike = self._products[main, other] > ALIKE * norms[main] * norms[other]
            unused = peaks[other] <= peaks[main] - FAINT
            # A channel that is in use must also explain the main one, which could otherwise be a mix of both sides.
            explains = unused or (alike and not _has_own_sound(levels[main], levels[other]))
            if not explains or _has_own_sound(levels[other], levels[main]):
                return None
        return main
