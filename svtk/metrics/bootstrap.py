"""Confidence intervals from a bootstrap over speakers, because the trials of one speaker are not independent."""

from dataclasses import dataclass

import numpy as np

from svtk.errors import InputError
from svtk.metrics.detection import Costs, Curve
from svtk.trials import Trials

MIN_SPEAKERS = 5


@dataclass(frozen=True, eq=False)
class Speakers:
    """The (N,) speaker numbers on each side of the trials."""

    of_model: np.ndarray
    of_test: np.ndarray
    count: int

    @classmethod
    def from_key(cls, trials: Trials, targets: np.ndarray) -> "Speakers":
        """Models and tests that a chain of target trials joins are one speaker; any other id is a speaker alone."""
        ids = [("model", name) for name in trials.models] + [("test", name) for name in trials.tests]
        # Numbered by name, so that the order of the lines cannot change the draws.
        rank = np.argsort(sorted(range(len(ids)), key=ids.__getitem__))
        models, tests = rank[trials.model_index], rank[len(trials.models) + trials.test_index]
        from scipy.sparse import coo_array, csgraph

        links = coo_array((np.ones(targets.sum()), (models[targets], tests[targets])), shape=(len(ids), len(ids)))
        count, speaker = csgraph.connected_components(links, directed=False)
        return cls(speaker[models], speaker[tests], count)


def resample(
    scores: np.ndarray, targets: np.ndarray, speakers: Speakers, costs: Costs, draws: int, seed: int = 0
) -> np.ndarray:
    """(draws, 2): the EER in percent and the raw minDCF, with speakers drawn with replacement.

    A target trial counts as often as its speaker was drawn, a nontarget trial as the product for its two speakers.
    The draws depend on the speakers and the seed alone, so those of two systems are paired.
    """
    if (found := len(np.unique(speakers.of_model[targets]))) < MIN_SPEAKERS:
        raise InputError(f"a bootstrap needs at least {MIN_SPEAKERS} speakers with target trials, found {found}")
    from scipy.sparse import csr_array

    # Nontargets between the same two target scores can be pooled: neither figure depends on their order.
    levels = np.unique(scores[targets])
    bins = np.searchsorted(levels, scores, "left") + np.searchsorted(levels, scores, "right")
    size = 2 * len(levels) + 1
    codes = speakers.of_model[~targets].astype(np.int64) * speakers.count + speakers.of_test[~targets]
    pairs, pair_index = np.unique(codes, return_inverse=True)
    first, second = np.divmod(pairs, speakers.count)
    hits = csr_array((np.ones(targets.sum()), (bins[targets], speakers.of_model[targets])), (size, speakers.count))
    others = csr_array((np.ones(len(codes)), (bins[~targets], pair_index)), (size, len(pairs)))
    rng = np.random.default_rng(seed)
    results: list[tuple[float, float]] = []
    while len(results) < draws:
        times = np.bincount(rng.integers(speakers.count, size=speakers.count), minlength=speakers.count)
        counts = hits @ times, others @ (times[first] * np.where(first == second, 1, times[second]))
        if counts[0].any() and counts[1].any():
            curve = Curve.from_counts(np.arange(size), *counts)
            results.append((100 * curve.eer(), curve.min_dcf(costs, normalised=False)))
    return np.array(results)


def interval(draws: np.ndarray) -> list[float]:
    """The central 95% of (draws,) values."""
    return np.percentile(draws, [2.5, 97.5]).tolist()
