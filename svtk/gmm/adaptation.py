"""Mean-only MAP adaptation, of whole utterances and of their parts."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from svtk import native
from svtk.errors import InputError
from svtk.gmm.model import Gmm
from svtk.gmm.statistics import OVERFLOW, moments


@dataclass(frozen=True)
class Partition:
    """Utterance partitioning: cut the frames into `parts`, `repeats` times over, then add the whole if asked."""

    parts: int
    repeats: int = 1
    whole: bool = False
    shuffle: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.repeats > 1 and not self.shuffle:
            raise InputError("repeats of a partition in time order would be identical: shuffle, or use one repeat")

    @property
    def count(self) -> int:
        """How many vectors an utterance gives."""
        return self.parts * self.repeats + self.whole


def whole_statistics(ubm: Gmm, utterances: Iterable[np.ndarray]) -> np.ndarray:
    """(M, D + 1) sums of g y and of g, pooled over (T, D) matrices; y = x - the UBM's centre."""
    return moments(ubm, utterances, ubm.dim + 1)[0]


def labelled_statistics(ubm: Gmm, frames: np.ndarray, labels: np.ndarray, parts: int) -> tuple[np.ndarray, float]:
    """(parts, M, D + 1) float32 statistics of (T, D) frames, and their log-likelihood.

    A frame counts in each of the parts in its row of the (T, repeats) int32 `labels`. Its posteriors are computed once.
    """
    sums, likelihood = np.zeros((parts, ubm.size, ubm.dim + 1), np.float32), np.zeros(1)
    step = 4096  # enough frames to repay a visit to every part's sums, and few enough for their densities to be kept
    for start in range(0, len(frames), step):
        first, last = (own := labels[start : start + step]).min(), own.max()
        arguments = *ubm.kernel_arguments(frames[start : start + step]), own - first, own.shape[1], last + 1 - first
        native.kernels.accumulate_parts(*arguments, sums[first:], likelihood)
    if np.isnan(likelihood[0]):
        raise InputError(OVERFLOW)
    return sums, float(likelihood[0])


def part_statistics(ubm: Gmm, frames: np.ndarray, partition: Partition, rng: "np.random.Generator") -> np.ndarray:
    """(parts x repeats [+ 1], M, D + 1) float32 statistics."""
    if len(frames) < partition.parts:
        raise InputError(f"{len(frames)} frames cannot fill {partition.parts} parts: a part would have no frames")
    in_order = (np.arange(len(frames)) * partition.parts // len(frames)).astype(np.int16)
    labels = np.empty((len(frames), partition.repeats), np.int32)
    for repeat in range(partition.repeats):
        labels[:, repeat] = rng.permutation(in_order) if partition.shuffle else in_order
    labels += partition.parts * np.arange(partition.repeats, dtype=np.int32)
    sums = labelled_statistics(ubm, frames, labels, partition.count)[0]
    if partition.whole:
        sums[-1] = sums[: partition.parts].sum(0)
    return sums


def map_means(ubm: Gmm, statistics: np.ndarray, relevance: float = 16.0) -> np.ndarray:
    """(..., M, D + 1) statistics -> (..., M, D) means m_j = (F_j + r u_j) / (N_j + r)."""
    first, counts = statistics[..., :-1], statistics[..., -1:]
    means = first + (relevance * (ubm.means - ubm.centre)).astype(np.result_type(first, np.float32))
    means /= counts + relevance
    means += ubm.centre
    return means.astype(np.float32, copy=False)


def part_means(ubm: Gmm, recordings: Iterable[np.ndarray], partition: Partition, relevance: float) -> np.ndarray:
    """(parts x M, D) stacked MAP means of the parts of these (T, D) recordings together.

    A shuffle depends on the seed and the frames alone, so neither a name nor the order of the files changes a score.
    """
    if partition.shuffle:
        recordings = sorted(recordings, key=lambda frames: (len(frames), frames[:1].tolist()))
    frames = np.concatenate(list(recordings))
    rng = np.random.default_rng([partition.seed, len(frames)])
    return map_means(ubm, part_statistics(ubm, frames, partition, rng), relevance).reshape(-1, ubm.dim)
