"""Training the total-variability matrix: a start from PCA, then EM with the minimum-divergence step."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from svtk.errors import InputError
from svtk.ivector import packed
from svtk.ivector.extractor import BLOCK, Extractor, split_statistics
from svtk.progress import progress
from svtk.vectors.axes import principal_axes

log = logging.getLogger(__name__)

PCA_UTTERANCES = 8192  # the PCA sees at most this many utterances,
PCA_VALUES = 1 << 28  # and at most 1 GB of them
RELEVANCE = 4.0  # frames of prior in the MAP offsets that the PCA sees


class Rows(Protocol):
    """(N, M, D + 1) whitened statistics that can be sliced by utterance: an array, a memory map or a file."""

    @property
    def shape(self) -> tuple[int, ...]:
        """(N, M, D + 1)."""

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


@dataclass(eq=False)
class Accumulator:
    """The sums over utterances that one EM step needs. Those of shards add up to those of the whole."""

    weighted: np.ndarray  # (M, R (R + 1) / 2) float32: sum of n_m E[w w'], packed
    cross: np.ndarray  # (M, D, R) float32: sum of f_m E[w]'
    moment: np.ndarray  # (R (R + 1) / 2,) sum of E[w w'], packed
    counts: np.ndarray  # (M,) sum of n_m
    gain: float  # sum of (b' L^-1 b - log |L|) / 2: the log-likelihood above that of T = 0
    utterances: int

    def __iadd__(self, other: "Accumulator") -> "Accumulator":
        # In place, because an accumulator can take gigabytes.
        self.weighted += other.weighted
        self.cross += other.cross
        self.moment += other.moment
        self.counts += other.counts
        self.gain += other.gain
        self.utterances += other.utterances
        return self

    @property
    def objective(self) -> float:
        """The gain in log-likelihood a frame, in nats. EM never lowers it."""
        return self.gain / float(self.counts.sum())


def _pca_sample(shape: tuple[int, ...], rank: int) -> slice:
    """The evenly spaced utterances, out of statistics of this (N, M, D + 1) shape, that the PCA sees."""
    most = max(min(PCA_UTTERANCES, PCA_VALUES // (shape[1] * shape[2])), 2 * rank)
    return slice(0, shape[0], max(1, -(-shape[0] // most)))


def start_from_pca(whitened: Rows, rank: int) -> Extractor:
    """T from the `rank` principal axes of the MAP offsets f_m / (n_m + r), each weighted by sqrt(mean n_m).

    The axes come from a seeded subspace iteration, on a sample of the utterances that bounds the memory.
    """
    chosen = range(whitened.shape[0])[_pca_sample(whitened.shape, rank)]
    size, dim = whitened.shape[1], whitened.shape[2] - 1
    if rank > min(len(chosen), size * dim):
        raise InputError(
            f"rank {rank} is more than {len(chosen)} utterances of {size} x {dim} statistics can span: "
            "lower the rank, or add utterances"
        )
    offsets, occupancy = np.empty((len(chosen), size, dim), np.float32), np.zeros(size)
    for start in range(0, len(chosen), BLOCK):
        rows = chosen[start : start + BLOCK]
        counts, first = split_statistics(whitened[rows.start : rows.stop : rows.step])
        np.divide(first.reshape(-1, size, dim), counts[..., None] + RELEVANCE, out=offsets[start : start + BLOCK])
        occupancy += counts.sum(0)
    scale = np.sqrt(occupancy / len(chosen) + 1e-3).astype(np.float32)[:, None]
    offsets *= scale
    variances, axes, _ = principal_axes(offsets.reshape(len(chosen), -1), rank, spare=16)
    if len(axes) < rank:
        raise InputError(
            f"rank {rank} is more than the {len(axes)} directions that the statistics span: lower the rank"
        )
    return Extractor((axes.T * np.sqrt(variances, dtype=np.float32)).reshape(size, dim, rank) / scale[..., None])


def accumulate(extractor: Extractor, blocks: Iterable[np.ndarray]) -> Accumulator:
    """The E step, over (B, M, D + 1) blocks of whitened statistics. Blocks of about `BLOCK` utterances are fastest."""
    from scipy.linalg.blas import sgemm

    size, _, rank = extractor.matrix.shape
    weighted, cross = np.zeros((size, packed.length(rank)), np.float32), np.zeros_like(extractor.matrix)
    moment, occupancy, gain, utterances = np.zeros(packed.length(rank)), np.zeros(size), 0.0, 0
    for block in blocks:
        extractor.require_shape(block)
        counts, first = split_statistics(block)
        means, linear, moments = extractor.posteriors(counts, first)
        gain += float((means * linear).sum(dtype=np.float64)) / 2
        gain -= float(np.log(moments[:, packed.diagonal(rank)]).sum(dtype=np.float64))
        for row, mean in zip(moments, means, strict=True):
            packed.second_moment(row, mean)
        # Added in place: a temporary of `weighted`'s size is 1.5 GB at 2,048 components and rank 600.
        sgemm(1.0, moments.T, counts.T, 1.0, weighted.T, trans_b=True, overwrite_c=True)
        sgemm(1.0, means.T, first.T, 1.0, cross.reshape(-1, rank).T, trans_b=True, overwrite_c=True)
        moment += moments.sum(0)
        occupancy += counts.sum(0)
        utterances += len(block)
    return Accumulator(weighted, cross, moment, occupancy, gain, utterances)


def update(extractor: Extractor, sums: Accumulator) -> Extractor:
    """The M step, T_m = (sum f_m E[w]') (sum n_m E[w w'])^-1, then the minimum-divergence step.

    That step multiplies T by a root of the mean E[w w'], so that the prior N(0, I) fits the training i-vectors.
    """
    if not sums.counts.any():
        raise InputError("expected the statistics of at least one utterance, found none")
    rank = extractor.rank
    matrix, diagonal = np.empty_like(extractor.matrix), packed.diagonal(rank)
    for m, old in enumerate(extractor.matrix):
        # A slight pull towards the old T_m: it cannot lower the objective, and a component with no frames stays put.
        row = sums.weighted[m].copy()
        pull = 1e-6 * (float(row[diagonal].sum()) + 1)
        row[diagonal] += pull
        matrix[m] = packed.solve(row, (sums.cross[m] + pull * old).T).T
    root = np.linalg.cholesky(packed.unpack(sums.moment / sums.utterances, rank).astype(np.float64))
    return Extractor((matrix.reshape(-1, rank) @ root.astype(np.float32)).reshape(matrix.shape))


def em_pass(extractor: Extractor, whitened: Rows, number: int) -> Extractor:
    """One pass of EM over (N, M, D + 1) whitened statistics, read a block at a time. `number` is for the log."""
    starts = progress(range(0, whitened.shape[0], BLOCK), "blocks")
    sums = accumulate(extractor, (whitened[start : start + BLOCK] for start in starts))
    log.info("pass %d: %.5f nats a frame above the UBM", number, sums.objective)
    return update(extractor, sums)


def train_extractor(whitened: Rows, rank: int, passes: int) -> Extractor:
    """`start_from_pca`, then `passes` of EM over (N, M, D + 1) whitened statistics."""
    extractor = start_from_pca(whitened, rank)
    for number in range(1, passes + 1):
        extractor = em_pass(extractor, whitened, number)
    return extractor
