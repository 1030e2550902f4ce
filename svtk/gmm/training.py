"""EM for the universal background model."""

from collections.abc import Iterable

import numpy as np

from svtk.errors import InputError
from svtk.gmm.model import Gmm
from svtk.gmm.statistics import Statistics, accumulate
from svtk.seeding import generator

VARIANCE_FLOOR = 0.01  # of the data's variance in that dimension
SMALLEST_VARIANCE = 1e-6  # for a dimension that does not vary at all
INIT_FRAMES = 200000  # in the sample that a UBM is grown on
MIN_COUNT = 3.0  # frames; a component with fewer is starved


def _split(gmm: Gmm, size: int) -> Gmm:
    """Grow to `size` components by halving the heaviest along its widest dimension, again and again."""
    weights, means, variances = list(gmm.weights), list(gmm.means), list(gmm.variances)
    overall = gmm.weights @ (gmm.variances + (gmm.means - gmm.weights @ gmm.means) ** 2)
    while len(weights) < size:
        j = int(np.argmax(weights))
        # Rounded so that dimensions which tie, as all do at the start, are not chosen by rounding noise.
        widest = np.argmax(np.round(variances[j] / overall, 6))
        shift = 0.5 * np.sqrt(variances[j]) * (np.arange(gmm.dim) == widest)
        weights[j] /= 2
        weights.append(weights[j])
        means.append(means[j] + shift)
        means[j] = means[j] - shift
        variances.append(variances[j])
    return Gmm(np.array(weights), np.array(means), np.array(variances))


def update(gmm: Gmm, stats: Statistics, variance_floor: float = VARIANCE_FLOOR, min_count: float = MIN_COUNT) -> Gmm:
    """The M step: `gmm` and the statistics accumulated under it -> the next GMM, of the same size.

    Variances are floored at `variance_floor` times the data's. A component with under `min_count` frames is dropped,
    and the heaviest is split to replace it.
    """
    if stats.frames < gmm.size:
        raise InputError(f"{gmm.size} components need at least as many frames, found {stats.frames}")
    alive = stats.counts >= min(max(min_count, 1e-10), stats.counts.max())
    counts = stats.counts[alive, None]
    means = stats.first[alive] / counts
    overall = stats.second.sum(0) / stats.frames - (stats.first.sum(0) / stats.frames) ** 2
    floor = np.maximum(variance_floor * overall, SMALLEST_VARIANCE)
    variances = np.maximum(stats.second[alive] / counts - means**2, floor)
    return _split(Gmm(counts[:, 0] / counts.sum(), means + gmm.centre, variances), gmm.size)


def sample_frames(utterances: Iterable[tuple[str, np.ndarray]], count: int, seed: int) -> np.ndarray:
    """A uniform sample (at most `count`, D) that does not depend on the order of the utterances.

    Every frame draws a ticket and the lowest tickets win, so memory stays near twice the sample.
    """
    held: list[tuple[np.ndarray, np.ndarray]] = []

    def winners() -> tuple[np.ndarray, np.ndarray]:
        tickets, frames = (np.concatenate(column) for column in zip(*held, strict=True))
        held.clear()
        order = np.argsort(tickets)[:count]
        return tickets[order], frames[order]

    cutoff, total = 1.0, 0
    for key, frames in utterances:
        tickets = generator(seed, key).random(len(frames))
        held.append((tickets[tickets < cutoff], frames[tickets < cutoff]))
        total += len(held[-1][0])
        if total > 1.5 * count:
            best = winners()
            held.append(best)
            cutoff, total = best[0][-1], count
    if not held:
        raise InputError("expected features to train on, found none")
    return winners()[1]


def initialise(frames: np.ndarray, size: int, passes: int = 5, variance_floor: float = VARIANCE_FLOOR) -> Gmm:
    """Grow a GMM on (T, D) frames in memory, doubling its size and running `passes` of EM at each."""
    if len(frames) < MIN_COUNT * size:
        raise InputError(f"{size} components need at least {MIN_COUNT * size:.0f} frames, found {len(frames)}")
    gmm = Gmm(np.ones(1), frames.mean(0, dtype=np.float64)[None], np.ones((1, frames.shape[1])))
    gmm = update(gmm, accumulate(gmm, [frames]), variance_floor)
    while gmm.size < size:
        gmm = _split(gmm, min(2 * gmm.size, size))
        for _ in range(passes):
            gmm = update(gmm, accumulate(gmm, [frames]), variance_floor)
    return gmm
