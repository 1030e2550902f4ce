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
TOGETHER = 0.4  # the least correlation between the changes in two channels' levels


def choose_channel(channel: int | None, channels: int) -> int:
    """The index of the channel to read, of `channels` that hold different sources."""
    if channel is None and channels > 1:
        raise InputError(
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


def _move_together(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two (T,) levels in dB rise and fall in the same frames, by three standard errors beyond chance."""
    # Changes are limited to 3 dB, or a start that both channels share would outweigh all the rest.
    x, y = (np.diff(np.maximum(each, np.quantile(each, 0.99) - 35)).clip(-3, 3) for each in (first, second))
    return bool(x @ y > max(TOGETHER * np.linalg.norm(x) * np.linalg.norm(y), 3 * np.linalg.norm(x * y)))


class ChannelMeter:
    """Follows the level of each channel while a recording is decoded, so that none has to be held."""

    def __init__(self, channels: int, rate: int) -> None:
        self._size = max(2, round(FRAME_SECONDS * rate))
        self._rest = np.empty((channels, 0), np.float32)
        self._powers: list[np.ndarray] = []
        self._copies = True

    def add(self, block: np.ndarray) -> None:
        """Take the next (n, channels) samples, on the 16-bit scale."""
        self._copies = self._copies and (not len(block) or _are_copies(block))
        samples = np.concatenate([self._rest, block.T], axis=1, dtype=np.float32)
        count = samples.shape[1] // self._size
        frames = samples[:, : count * self._size].reshape(len(samples), count, self._size)
        self._rest = samples[:, count * self._size :]
        low, high = (round(hertz * FRAME_SECONDS) for hertz in BAND)
        spectra = np.fft.rfft(frames * np.hanning(self._size).astype(np.float32))[..., low:high]
        self._powers.append(np.square(np.abs(spectra) / self._size).sum(2))

    def lone_source(self) -> int | None:
        """The channel that stands for all, or None if they may hold several sources."""
        if self._copies:
            return 0
        levels = 10 * np.log10(np.concatenate(self._powers, axis=1) + 0.1)  # dither is as good as silence
        if not levels.size:
            return None
        peaks = np.quantile(levels, 0.99, axis=1)
        main = int(np.argmax(peaks >= peaks.max() - NEARLY_LOUDEST))
        for other, peak in zip(np.delete(levels, main, 0), np.delete(peaks, main), strict=True):
            if _has_own_sound(other, levels[main]):
                return None
            # A channel that is in use must also explain the main one, which could otherwise be a mix of both sides.
            if peak > peaks[main] - FAINT and (
                _has_own_sound(levels[main], other) or not _move_together(levels[main], other)
            ):
                return None
        return main
