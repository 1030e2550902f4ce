"""Many adapted models against one utterance, sharing the UBM's top components."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from svtk import native
from svtk.errors import InputError
from svtk.gmm.model import Gmm
from svtk.gmm.statistics import add_moments
from svtk.native import single

BLOCK_ENTRIES = 20480  # frames x top components in one kernel call


class Selection(NamedTuple):
    """The UBM's top C components for a block of B frames."""

    start: int  # the block's first frame
    top: np.ndarray  # (B, C)
    base: np.ndarray  # (B, C) their log densities, less the best's: only ratios matter, and small numbers keep digits


class AdaptedModels:
    """(K, M, D) adapted means of one UBM, centred for the kernels. `top_c` of 0 keeps every component."""

    def __init__(self, ubm: Gmm, means: np.ndarray, top_c: int) -> None:
        if means.shape[1:] != ubm.means.shape:
            raise InputError(f"expected means of the UBM's shape {ubm.means.shape}, found {means.shape[1:]}")
        self.ubm = ubm
        self.means = single(means - ubm.centre)
        self.keep = min(top_c or ubm.size, ubm.size)
        self._arrays = ubm.centre, single(ubm.means - ubm.centre), single(1 / ubm.variances), self.means

    def selections(self, frames: np.ndarray, sums: np.ndarray | None = None) -> Iterator[Selection]:
        """(T, D) frames -> a selection for each block of them. They depend on the UBM alone.

        Each block's statistics are added to the (M, D + 1) `sums`, if those are given.
        """
        step = max(256, BLOCK_ENTRIES // self.keep)
        for start in range(0, max(len(frames), 1), step):
            block = frames[start : start + step]
            if sums is None:
                top, base = self.ubm.top_components(block, self.keep)
            else:
                _, top, base = add_moments(self.ubm, block, sums, self.keep)
            base -= base[:, 0].repeat(self.keep).reshape(base.shape)  # broadcasting is slow over such short rows
            yield Selection(start, top, base)

    def kernel_arguments(self, frames: np.ndarray, selection: Selection, chosen: np.ndarray) -> tuple:
        """What every kernel of native/adapted.h takes first, for one of the `selections` of these frames."""
        start, top, base = selection
        block = single(frames[start : start + len(top)])
        if block.shape != (len(top), self.ubm.dim) or top.shape[1] != self.keep:
            raise ValueError("the selection is of other frames or models")
        chosen = np.arange(len(self.means), dtype=np.int32)[chosen]  # checks the bounds, which the kernels do not
        models = native.Struct(*self.ubm.means.shape, self.keep, *self._arrays)
        return models, block, len(block), top, base, chosen, len(chosen)

    def score(self, frames: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The mean over (T, D) frames of log p(x | model) - log p(x | UBM), for each model index in `chosen`."""
        totals = np.zeros(len(chosen))
        for selection in self.selections(frames):
            native.kernels.adapted_likelihoods(*self.kernel_arguments(frames, selection, chosen), totals)
            totals -= np.log(np.exp(selection.base) @ np.ones(self.keep, np.float32)).sum(dtype=np.float64)
        return totals / len(frames)
