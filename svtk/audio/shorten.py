"""Shorten, the compression inside most of LDC's SPHERE files. The decoder is native/shorten.c."""

import ctypes
from functools import cache

import numpy as np

from svtk.errors import InputError
from svtk.native import library

_DONE, _TRUNCATED, _DAMAGED, _UNSUPPORTED, _OTHER_LAYOUT, _TOO_LONG, _NO_MEMORY = range(7)
_FAULTS = {
    _DAMAGED: "damaged shorten stream, after {done} samples",
    _UNSUPPORTED: "expected shorten version 1 or 2 of 16-bit PCM or u-law, found another kind",
    _OTHER_LAYOUT: "the shorten stream and the SPHERE header differ in their coding or channel count",
    _TOO_LONG: "the header promises {frames} samples, the shorten stream holds more",
}


@cache
def _ulaw_levels() -> np.ndarray:
    """(13, 256) int16: for each bit shift, the linear level of the ranks -128 to 127.

    A u-law magnitude has 8 segments of 16 codes. Shift s drops every second code that is left in the first s segments.
    The codes that are left take the ranks nearest to 0, and the dropped ones follow.
    """
    codes = np.arange(128)
    level = ((8 * (codes % 16) + 132) << (codes // 16)) - 132  # G.711
    kept, rows = list(range(128)), []
    for shift in range(13):
        kept = [code for code in kept if code < 16 * shift][::2] + [code for code in kept if code >= 16 * shift]
        positive = list(dict.fromkeys([*kept, *range(128)]))
        negative = list(dict.fromkeys([*kept[1:], 127, *range(128)]))
        rows.append(np.concatenate([-level[negative[::-1]], level[positive]]))
    return np.array(rows, np.int16)


def decode(stream: bytes, frames: int, channels: int, ulaw: bool, whole: bool = True) -> np.ndarray:
    """(frames, channels) linear int16. If `whole`, the stream must hold no more than these."""
    samples, done = np.empty((frames, channels), np.int16), ctypes.c_int64()
    levels = _ulaw_levels() if ulaw else None
    status = library.decode_shorten(
        stream,
        ctypes.c_int64(len(stream)),
        None if levels is None else levels.ctypes,
        ctypes.c_int64(frames),
        ctypes.c_int64(channels),
        samples.ctypes,
        ctypes.byref(done),
    )
    if status == _NO_MEMORY:
        raise MemoryError
    if status in _FAULTS and (whole or status != _TOO_LONG):
        raise InputError(_FAULTS[status].format(done=done.value, frames=frames))
    if done.value < frames:
        raise InputError(f"truncated: the header promises {frames} samples, the file holds {done.value}")
    return samples
