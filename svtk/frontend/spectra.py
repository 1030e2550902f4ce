"""Short-time power spectra."""

import numpy as np

from svtk import native
from svtk.native import single


class Stft:
    """Frames `shift` samples apart, times an (L,) window, through an FFT of the next power of two: 2 `bins` points."""

    def __init__(self, window: np.ndarray, shift: int) -> None:
        bits = (len(window) - 1).bit_length() - 1
        self.length, self.shift, self.bins = len(window), shift, 1 << bits
        self.struct = native.Struct(*native.fft_tables(self.bins), shift, self.length, single(window / 2))

    def power(self, samples: np.ndarray) -> np.ndarray:
        """(N,) samples -> (bins + 1, T) float32 |rfft(frame x window)|^2, with a column for each whole frame."""
        frames = max(0, (len(samples) - self.length) // self.shift + 1)
        result = np.empty((self.bins + 1, frames), np.float32)
        native.kernels.power_spectra(single(samples), frames, self.struct, result)
        return result
