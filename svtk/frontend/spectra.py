"""Short-time power spectra."""

import numpy as np

from svtk import native
from svtk.native import single


class Stft:
    """Frames `shift` samples apart, times an (L,) window, through an FFT of the next power of two: 2 `bins` points."""

    def __init__(self, window: np.ndarray, shift: int) -> None:
        bits = (len(window) - 1).bit_length() - 1
        self.length, self.shift, self.bins = len(window), shift, 1 << bits
        bit_reversed = np.arange(self.bins, dtype=np.int32).reshape((2,) * bits).T.ravel()
        roots = np.exp(-1j * np.pi * np.arange(2 * self.bins) / self.bins).astype(np.complex64)
        self.struct = native.Struct(shift, self.length, self.bins, single(window), bit_reversed, roots)

    def power(self, samples: np.ndarray) -> np.ndarray:
        """(N,) samples -> (bins + 1, T) float32 |rfft(frame x window)|^2, with a column for each whole frame."""
        frames = max(0, (len(samples) - self.length) // self.shift + 1)
        result = np.empty((self.bins + 1, frames), np.float32)
        native.kernels.power_spectra(single(samples), frames, self.struct, result)
        return result
