"""Kaldi's log mel filter bank, which is what neural networks hear."""

import numpy as np

from svtk.audio.sound import FULL_SCALE
from svtk.frontend.cepstra import cepstra
from svtk.frontend.settings import FrontEnd

_LOG_FLOOR = np.log(np.finfo(np.float32).eps)


def filter_bank(
    samples: np.ndarray, front_end: FrontEnd, full_scale: float = FULL_SCALE
) -> tuple[np.ndarray, np.ndarray]:
    """(N,) samples on the 16-bit scale -> (T, num_bands) natural logs of the bands' energies, and (T,) of the frames'.

    The bands are those of samples that reach `full_scale`. That is more than an offset, since Kaldi floors a band's
    energy at float32's epsilon on any scale.
    """
    bands, log_energy = cepstra(samples, front_end, dct=False)
    if full_scale != FULL_SCALE:
        bands += np.float32(2 * np.log(full_scale / FULL_SCALE))
        np.maximum(bands, _LOG_FLOOR, out=bands)
    return bands, log_energy
