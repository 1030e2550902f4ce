"""Changing the sample rate, with soxr's filters."""

from functools import cache

import numpy as np

from svtk import native

# (inputs, outputs) from 16 to 8 kHz, from 8 to 16, and from 48 to 16. A system needs one of them for nearly every
# recording, so native/resampling.h applies soxr's filter for them, two or three times as fast as soxr does.
COMMON_RATIOS = (2, 1), (1, 2), (3, 1)
_POINTS = 512  # samples at the lower rate in one block
REACH = 96  # on each side of an impulse, at the lower rate: beyond them soxr's response is only rounding


def with_soxr(samples: np.ndarray, rate: float, wanted: float) -> np.ndarray:
    """Like `change_rate`, but rounded the same way whichever of our kernels the processor runs."""
    import soxr

    return soxr.resample(samples, rate, wanted)


@cache
def _resampler(inputs: int, outputs: int) -> native.Struct:
    """The kernel's `Resampler`, from what soxr makes of an impulse in each phase of its input."""
    impulses = np.zeros((_POINTS * inputs, inputs), np.float32)
    np.fill_diagonal(impulses[_POINTS // 2 * inputs :], 1)
    taps = with_soxr(impulses, inputs, outputs).reshape(_POINTS, outputs, inputs).astype(np.float64)
    taps[np.abs(np.arange(_POINTS) - _POINTS // 2) > REACH] = 0
    responses = np.fft.fft(np.fft.ifftshift(taps, 0), axis=0, norm="forward").transpose(1, 0, 2)
    return native.Struct(*native.fft_tables(_POINTS), inputs, outputs, REACH, responses.astype(np.complex64, "C"))


def change_rate(samples: np.ndarray, rate: float, wanted: int) -> np.ndarray:
    """(N,) samples at `rate` Hz -> (N wanted / rate,) at `wanted` Hz, as soxr gives them at its high quality."""
    if samples.dtype == np.float32 and samples.ndim == 1:
        for inputs, outputs in COMMON_RATIOS:
            if rate * outputs == wanted * inputs:
                result = np.empty((len(samples) * outputs + inputs // 2) // inputs, np.float32)
                plan = _resampler(inputs, outputs)
                native.kernels.resample(plan, native.single(samples), len(samples), result, len(result))
                return result
    return with_soxr(samples, rate, wanted)
