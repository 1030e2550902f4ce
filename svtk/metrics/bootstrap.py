"""Confidence intervals from a bootstrap over speakers, because the trials of one speaker are not independent."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from svtk.errors import InputError
from svtk.metrics.detection import Costs, Curve
from svtk.metrics.speakers import Speakers

MIN_SPEAKERS = 5


def target_speakers(speakers: Speakers, targets: np.ndarray) -> int:
    """How many speakers have a target trial."""
    return len(np.unique(speakers.of_model[targets]))


def _drawn_curves(
    scores: np.ndarray,
    targets: np.ndarray,
    speakers: Speakers,
    seed: int,
    weights: np.ndarray | None,
    thresholds: Sequence[float] = (),
) -> Iterator[Curve]:
    """The error rates in one draw of speakers after another. They are exact at the target scores and the thresholds.

    Speakers are drawn with replacement. A target trial counts as often as its speaker was drawn, a nontarget trial as
    the product for its two speakers, and each times its weight. The draws depend on the speakers and the seed alone, so
    those of two systems are paired.
    """
    if (found := target_speakers(speakers, targets)) < MIN_SPEAKERS:
        raise InputError(f"a bootstrap needs at least {MIN_SPEAKERS} speakers with target trials, found {found}")
    from scipy.sparse import csr_array

    # Nontargets between the same two target scores can be pooled: no figure depends on their order.
    # Bin 2 k + 1 holds the scores equal to level k, and bin 2 k those just below.
    levels = np.unique(np.append(scores[targets], thresholds))
    edges = np.column_stack([levels, np.nextafter(levels, np.inf)]).ravel()
    bins, size = np.searchsorted(edges, scores, "right").astype(np.int32), len(edges) + 1
    floors = np.append(-np.inf, edges)
    codes = speakers.pairs()[~targets]
    if speakers.count**2 <= len(codes):
        pairs = np.arange(speakers.count**2)
    else:
        pairs, codes = np.unique(codes, return_inverse=True)
    first, second = np.divmod(pairs, speakers.count)
    weights = np.broadcast_to(1.0, len(scores)) if weights is None else weights
    hits = csr_array((weights[targets], (bins[targets], speakers.of_model[targets])), (size, speakers.count))
    others = csr_array((weights[~targets], (bins[~targets], codes)), (size, len(pairs)))
    rng = np.random.default_rng(seed)
    while True:
        times = np.bincount(rng.integers(speakers.count, size=speakers.count), minlength=speakers.count)
        counts = hits @ times, others @ (times[first] * np.where(first == second, 1, times[second]))
        if counts[0].any() and counts[1].any():
            yield Curve.from_counts(floors, *counts)


def resample(
    scores: np.ndarray,
    targets: np.ndarray,
    speakers: Speakers,
    costs: Costs,
    draws: int,
    seed: int = 0,
    *,
    weights: np.ndarray | None = None,
    thresholds: Sequence[float] = (),
) -> np.ndarray:
    """(draws, 2 + 2 T): the EER in percent, the raw minDCF, then Pmiss and Pfa in percent at each of T thresholds.

    The draws depend on the speakers and the seed alone, so those of two systems are paired.
    """
    results = []
    for curve in islice(_drawn_curves(scores, targets, speakers, seed, weights, thresholds), draws):
        rates = [100 * rate[point] for point in map(curve.point_at, thresholds) for rate in (curve.p_miss, curve.p_fa)]
        results.append([100 * curve.eer(), curve.min_dcf(costs, normalised=False), *rates])
    return np.array(results)


def miss_band(
    scores: np.ndarray,
    targets: np.ndarray,
    speakers: Speakers,
    false_alarm_rates: np.ndarray,
    draws: int,
    seed: int = 0,
    *,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """(2, F): the ends of the 95% interval of Pmiss at each of F false-alarm rates. Each interval holds by itself."""
    curves = islice(_drawn_curves(scores, targets, speakers, seed, weights), draws)
    return np.array(interval([curve.p_miss[np.searchsorted(-curve.p_fa, -false_alarm_rates)] for curve in curves]))


def interval(draws: ArrayLike) -> list:
    """The central 95% of (draws,) values, or of each column of (draws, F) values."""
    return np.percentile(np.asarray(draws), [2.5, 97.5], axis=0).tolist()


def p_value(differences: np.ndarray) -> float:
    """Two-sided, for no true difference: twice the share of (draws,) paired differences on the rarer side of 0.

    One is added to both counts, so the least value is 2 / (draws + 1).
    """
    rarer = min((differences <= 0).sum(), (differences >= 0).sum())
    return float(min(1, 2 * (rarer + 1) / (len(differences) + 1)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction of M p-values: the k-th smallest times M - k + 1, and never below a smaller one's.

    Among the differences whose corrected value is under 0.05, the chance that any is noise is at most 5%.
    """
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)].tolist()
