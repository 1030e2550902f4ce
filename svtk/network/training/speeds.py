"""A change of speed as one product of matrices. Training makes millions of short crops at a few speeds."""

import math
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from svtk.audio.resampling import REACH, with_soxr
from svtk.audio.sound import Audio

_MOST_OUTPUTS = 100  # in one period of the resampler
_FEWEST_OUTPUTS = 32  # in one row of the product


class _Period(NamedTuple):
    """What soxr makes of I samples, with R more on each side. It does the same in every period but the first."""

    inputs: int  # I
    reach: int  # R
    first: np.ndarray  # (I + R, I / speed), since soxr leaves out a little of its filter at the start
    later: np.ndarray  # (R + I + R, I / speed)


@cache
def _period(speed: float) -> _Period | None:
    """From soxr's responses to impulses; or None for a speed that has no short period, or needs no change."""
    ratio = Fraction(speed).limit_denominator(_MOST_OUTPUTS)
    if speed == 1 or float(ratio) != speed:
        return None
    repeats, reach = math.ceil(_FEWEST_OUTPUTS / ratio.denominator), int(REACH * max(1, speed))
    inputs, outputs = repeats * ratio.numerator, repeats * ratio.denominator
    middle = 2 + reach // inputs  # a period that is beyond the reach of both ends
    responses = with_soxr(np.eye(2 * middle * inputs, dtype=np.float32), inputs, outputs).T
    later = responses[middle * inputs - reach : (middle + 1) * inputs + reach, middle * outputs :][:, :outputs]
    return _Period(inputs, reach, responses[: inputs + reach, :outputs].copy(), later.copy())


def at_speed(audio: Audio, speed: float) -> Audio:
    """`audio.at(audio.rate, speed)` up to rounding, in half its time for a simple fraction such as 0.81."""
    if not (period := _period(speed)):
        return audio.at(audio.rate, speed)
    count, inputs, reach = len(audio.samples), period.inputs, period.reach
    periods = math.ceil(count / inputs)
    padded = np.zeros(periods * inputs + 2 * reach, np.float32)
    padded[reach : reach + count] = audio.samples
    rows = np.ndarray((periods, len(period.later)), np.float32, padded, strides=(4 * inputs, 4)).copy()
    result = rows @ period.later
    result[0] = rows[0, reach:] @ period.first
    return Audio(result.ravel()[: int(count / speed + 0.5)], audio.rate)
