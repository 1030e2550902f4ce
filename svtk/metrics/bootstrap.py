"""Confidence intervals from a bootstrap over speakers, because the trials of one speaker are not independent."""

from collections.abc import Sequence

import numpy as np

from svtk.errors import InputError
from svtk.metrics.detection import Costs, Curve
from svtk.metrics.speakers import Speakers

MIN_SPEAKERS = 5


def target_speakers(speakers: Speakers, targets: np.ndarray) -> int:
    """How many speakers have a target trial."""
    return len(np.unique(speakers.of_model[targets]))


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
    cuts = np.searchsorted(edges, thresholds, "right")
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
    results: list[list[float]] = []
    while len(results) < draws:
        times = np.bincount(rng.integers(speakers.count, size=speakers.count), minlength=speakers.count)
        counts = hits @ times, others @ (times[first] * np.where(first == second, 1, times[second]))
        if counts[0].any() and counts[1].any():
            curve = Curve.from_counts(np.arange(size), *counts)
            rates = [100 * rate[cut] for cut in cuts for rate in (curve.p_miss, curve.p_fa)]
            results.append([100 * curve.eer(), curve.min_dcf(costs, normalised=False), *rates])
    return np.array(results)


def interval(draws: np.ndarray) -> list[float]:
    """The central 95% of (draws,) values."""
    return np.percentile(draws, [2.5, 97.5]).tolist()
