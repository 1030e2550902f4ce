"""Confidence intervals from a bootstrap over speakers, because the trials of one speaker are not independent."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from svtk.errors import InputError
from svtk.metrics.detection import Costs, equal_error_rate, error_rates, raw_costs
from svtk.metrics.speakers import Speakers

MIN_SPEAKERS = 5
BATCH_VALUES = 1 << 16  # in each array of the draws that are worked on together, so that those stay in the cache


def target_speakers(speakers: Speakers, targets: np.ndarray) -> int:
    """How many speakers have a target trial."""
    return len(np.unique(speakers.of_model[targets]))


def _binned(scores: np.ndarray, targets: np.ndarray, thresholds: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """The rising lower ends of K bins, and the (N,) bin of each score.

    Neighbouring scores of one class share a bin unless a threshold parts them: no figure depends on their order.
    """
    # At first, bin 2 k + 1 holds the scores equal to level k, and bin 2 k those just below.
    levels = np.unique(np.append(scores[targets], thresholds))
    floors = np.append(-np.inf, np.column_stack([levels, np.nextafter(levels, np.inf)]))
    bins = np.searchsorted(floors[1:], scores, "right").astype(np.int32)
    has_nontargets = np.zeros(len(floors), bool)
    has_nontargets[bins[~targets]] = True
    kept = has_nontargets | np.append(True, has_nontargets[:-1]) | np.isin(floors, thresholds)
    return floors[kept], (np.cumsum(kept, dtype=np.int32) - 1)[bins]


def _drawn_rates(
    scores: np.ndarray,
    targets: np.ndarray,
    speakers: Speakers,
    draws: int,
    seed: int,
    weights: np.ndarray | None,
    thresholds: Sequence[float] = (),
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of draws of speakers: K rising scores, and the (B, K + 1) Pmiss and Pfa of a `Curve` for each draw.

    The rates are exact at the curve's corners and at the thresholds.

    Speakers are drawn with replacement. A target trial counts as often as its speaker was drawn, a nontarget trial as
    the product for its two speakers, and each times its weight. The draws depend on the speakers and the seed alone, so
    those of two systems are paired.
    """
    if (found := target_speakers(speakers, targets)) < MIN_SPEAKERS:
        raise InputError(f"a bootstrap needs at least {MIN_SPEAKERS} speakers with target trials, found {found}")
    from scipy.sparse import csr_array

    floors, bins = _binned(scores, targets, thresholds)
    size = len(floors)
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
    while draws:
        batch = min(draws, max(1, BATCH_VALUES // max(size, len(pairs))))
        cells = rng.integers(speakers.count, size=(batch, speakers.count)) * batch + np.arange(batch)[:, None]
        times = np.bincount(cells.ravel(), minlength=cells.size).reshape(-1, batch).astype(float)  # (speakers, B)
        products = times[first] * np.where((first == second)[:, None], 1, times[second])
        of_targets, of_others = (hits @ times).T, (others @ products).T
        usable = of_targets.any(1) & of_others.any(1)
        draws -= int(usable.sum())
        yield floors, *error_rates(of_targets[usable], of_others[usable])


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
    for floors, p_miss, p_fa in _drawn_rates(scores, targets, speakers, draws, seed, weights, thresholds):
        rates = [100 * rate[:, point] for point in np.searchsorted(floors, thresholds) for rate in (p_miss, p_fa)]
        lowest = np.mean([own.min(1) for own in raw_costs(costs, p_miss, p_fa)], axis=0)
        results.append(np.column_stack([100 * equal_error_rate(p_miss, p_fa), lowest, *rates]))
    return np.concatenate(results)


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
    batches = _drawn_rates(scores, targets, speakers, draws, seed, weights)
    curves = (curve for _, *rates in batches for curve in zip(*rates, strict=True))
    return np.array(interval([p_miss[np.searchsorted(-p_fa, -false_alarm_rates)] for p_miss, p_fa in curves]))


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
