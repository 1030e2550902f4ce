"""Many adapted models against one utterance, sharing the UBM's top components."""

from collections.abc import Iterator

import numpy as np

from svtk import native
from svtk.errors import InputError
from svtk.gmm.model import Gmm
from svtk.native import single

BLOCK_ENTRIES = 20480  # frames x top components in one kernel call


class AdaptedModels:
    """(K, M, D) adapted means of one UBM, centred for the kernels. `top_c` of 0 keeps every component."""

    def __init__(self, ubm: Gmm, means: np.ndarray, top_c: int) -> None:
        if means.shape[1:] != ubm.means.shape:
            raise InputError(f"expected means of the UBM's shape {ubm.means.shape}, found {means.shape[1:]}")
        self.ubm = ubm
        self.means = single(means - ubm.centre)
        self.keep = min(top_c or ubm.size, ubm.size)
        self._ubm_arrays = single(ubm.means - ubm.centre), single(1 / ubm.variances)

    def blocks(self, frames: np.ndarray, chosen: np.ndarray) -> Iterator[tuple[tuple, np.ndarray]]:
        """For each block of frames: the adapted kernels' leading arguments, and the UBM's (B, C) log densities."""
        chosen = np.arange(len(self.means), dtype=np.int32)[chosen]  # checks the bounds, which the kernels do not
        step = max(256, BLOCK_ENTRIES // self.keep)
        for start in range(0, max(len(frames), 1), step):
            block = frames[start : start + step]
            top, base = self.ubm.top_components(block, self.keep)
            base -= base[:, :1].copy()  # only ratios matter, and small numbers keep more digits
            selection = single(block - self.ubm.centre), *block.shape, self.ubm.size, self.keep, top, base
            yield (*selection, *self._ubm_arrays, self.means, chosen, len(chosen)), base

    def score(self, frames: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The mean over (T, D) frames of log p(x | model) - log p(x | UBM), for each model index in `chosen`."""
        totals = np.zeros(len(chosen))
        for arguments, base in self.blocks(frames, chosen):
            native.kernels.adapted_likelihoods(*arguments, totals)
            totals -= np.log(np.exp(base) @ np.ones(self.keep, np.float32)).sum(dtype=np.float64)
        return totals / len(frames)
