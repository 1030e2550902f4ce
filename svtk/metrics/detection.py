"""The detection error trade-off, the EER and detection costs. `targets` is always an (N,) mask beside the scores."""

from dataclasses import dataclass

import numpy as np

from svtk.errors import InputError

_BLOCK = 1 << 14  # scores worked on at once, so that they stay in the cache


@dataclass(frozen=True)
class Costs:
    """What a miss and a false alarm cost, and how likely a target is."""

    miss: float = 10.0  # the cost of rejecting a true speaker
    false_alarm: float = 1.0  # the cost of accepting an impostor
    priors: tuple[float, ...] = (0.01,)  # a target's prior probability; with several, the cost is their mean
    partitioned: bool = False  # whether NIST's partitions of the trials count equally, as from SRE16 on

    def __post_init__(self) -> None:
        if not (0 < self.miss < np.inf and 0 < self.false_alarm < np.inf and all(0 < p < 1 for p in self.priors)):
            raise InputError(f"expected positive costs and priors between 0 and 1, found {self}")
        if not all(1e-100 < weight < 1e100 for pair in self.weights() for weight in pair):
            raise InputError(f"expected each cost times its prior to lie between 1e-100 and 1e100, found {self}")

    def __str__(self) -> str:
        return f"Cmiss {self.miss:g}, Cfa {self.false_alarm:g}, Ptarget {' and '.join(f'{p:g}' for p in self.priors)}"

    def weights(self) -> list[tuple[float, float]]:
        """For each prior, what multiplies Pmiss and Pfa."""
        return [(self.miss * prior, self.false_alarm * (1 - prior)) for prior in self.priors]

    def thresholds(self) -> list[float]:
        """For each prior, the log-likelihood ratio from which accepting is the cheaper decision."""
        return [float(np.log(false_alarm / miss)) for miss, false_alarm in self.weights()]


PRESETS = {
    "sre08": Costs(),
    "sre10": Costs(1, 1, (0.001,)),
    "sre16": Costs(1, 1, (0.01, 0.005), partitioned=True),
    "sre18": Costs(1, 1, (0.01, 0.005), partitioned=True),
    "voxceleb": Costs(1, 1, (0.01,)),
    "voxsrc": Costs(1, 1, (0.05,)),
}


def require_both_classes(targets: np.ndarray) -> None:
    """Refuse a mask that is all targets or all nontargets."""
    for name, present in (("target", targets.any()), ("nontarget", not targets.all())):
        if not present:
            raise InputError(f"expected both classes, found no {name} trial among {len(targets)}")


def error_rates(targets: np.ndarray, nontargets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (..., K) weight of each class at K rising scores -> (..., K + 1) Pmiss and Pfa, as in a `Curve`."""
    below, passed = sums = np.zeros((2, *targets.shape[:-1], targets.shape[-1] + 1))
    for weights, own in zip((targets, nontargets), sums, strict=True):
        np.cumsum(weights, axis=-1, out=own[..., 1:])
    return below / below[..., -1:], (passed[..., -1:] - passed) / passed[..., -1:]


def equal_error_rate(p_miss: np.ndarray, p_fa: np.ndarray) -> np.ndarray:
    """(..., K + 1) rates -> (...) where the straight line between two neighbouring points crosses Pmiss = Pfa."""
    after = np.argmax(p_miss >= p_fa, axis=-1, keepdims=True)
    miss0, miss1, fa0, fa1 = (
        np.take_along_axis(p, at, -1)[..., 0] for p in (p_miss, p_fa) for at in (after - 1, after)
    )
    return miss0 + (miss1 - miss0) * (fa0 - miss0) / (fa0 - miss0 + miss1 - fa1)


def raw_costs(costs: Costs, p_miss: np.ndarray, p_fa: np.ndarray) -> list[np.ndarray]:
    """(..., K + 1) rates -> for each prior, the (..., K + 1) costs Cmiss Pt Pmiss + Cfa (1 - Pt) Pfa."""
    return [miss * p_miss + fa * p_fa for miss, fa in costs.weights()]


@dataclass(frozen=True, eq=False)
class Curve:
    """Error rates at K + 1 thresholds: below every score, between each two distinct scores, and above them all."""

    scores: np.ndarray  # (K,) distinct, rising. Point k accepts scores[k:]
    p_miss: np.ndarray  # (K + 1,)
    p_fa: np.ndarray  # (K + 1,)

    @classmethod
    def from_counts(cls, scores: np.ndarray, targets: np.ndarray, nontargets: np.ndarray) -> "Curve":
        """From the (K,) weight of each class at each distinct score."""
        return cls(scores, *error_rates(targets, nontargets))

    @classmethod
    def of(cls, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None) -> "Curve":
        """From (N,) scores. A trial counts once, or as much as its positive weight."""
        require_both_classes(targets)
        if weights is not None:
            distinct, index = np.unique(scores, return_inverse=True)
            return cls.from_counts(distinct, *(np.bincount(index, weights * mask) for mask in (targets, ~targets)))
        distinct, counts = np.unique(scores, return_counts=True)
        hits = np.bincount(np.searchsorted(distinct, np.sort(scores[targets])), minlength=len(distinct))
        counts -= hits
        return cls.from_counts(distinct, hits, counts)

    def eer_point(self) -> int:
        """The first point with Pmiss >= Pfa."""
        return int(np.argmax(self.p_miss >= self.p_fa))

    def eer(self) -> float:
        """The `equal_error_rate`, from 0 to 1."""
        return float(equal_error_rate(self.p_miss, self.p_fa))

    def eer_threshold(self) -> float:
        """The threshold of whichever point beside the crossing has the closer error rates."""
        after = self.eer_point()
        return self.threshold(min(after, after - 1, key=lambda k: abs(self.p_miss[k] - self.p_fa[k])))

    def point_within(self, false_alarm_rate: float) -> int:
        """The point with the lowest threshold whose Pfa is at most this share."""
        return int(np.argmax(self.p_fa <= false_alarm_rate * (1 + 1e-9)))

    def point_at(self, threshold: float) -> int:
        """The point that accepts the scores from `threshold` up."""
        return int(np.searchsorted(self.scores, threshold))

    def convex_hull(self) -> "Curve":
        """The curve after pooling adjacent scores until the share of targets rises with the score."""
        from scipy.optimize import isotonic_regression

        # A corner lies at either end, or just below a target's score: most trials need not be looked at.
        points = np.union1d([0, len(self.scores)], np.flatnonzero(self.p_miss[1:] > self.p_miss[:-1]))
        targets, nontargets = np.diff(self.p_miss[points]), -np.diff(self.p_fa[points])
        corners = points[isotonic_regression(targets / (targets + nontargets), weights=targets + nontargets).blocks]
        return Curve(self.scores[corners[:-1]], self.p_miss[corners], self.p_fa[corners])

    def best_points(self, costs: Costs) -> list[int]:
        """For each prior, the point with the lowest cost."""
        return [int(own.argmin()) for own in raw_costs(costs, self.p_miss, self.p_fa)]

    def cost(self, costs: Costs, points: list[int], normalised: bool = True) -> float:
        """Cmiss Pt Pmiss + Cfa (1 - Pt) Pfa at one point for each prior; normalised by the cheaper fixed decision."""
        values = [
            (miss * self.p_miss[k] + fa * self.p_fa[k]) / (min(miss, fa) if normalised else 1)
            for (miss, fa), k in zip(costs.weights(), points, strict=True)
        ]
        return float(np.mean(values))

    def min_dcf(self, costs: Costs, normalised: bool = True) -> float:
        """The cost at the best threshold for each prior."""
        return self.cost(costs, self.best_points(costs), normalised)

    def actual_dcf(self, costs: Costs, normalised: bool = True) -> float:
        """The cost of reading the scores as log-likelihood ratios."""
        return self.cost(costs, list(map(self.point_at, costs.thresholds())), normalised)

    def threshold(self, point: int) -> float:
        """A threshold that gives this point, when a score at or above it is accepted."""
        if point == len(self.scores):
            return float(np.nextafter(self.scores[-1], np.inf))
        return float(self.scores[max(point - 1, 0) : point + 1].mean())

    def cross_entropy(self, log_odds: float) -> float:
        """The empirical cross-entropy (ECE) in bits, reading each score s as a natural-log likelihood ratio.

        With L the prior log odds and Pt = 1 / (1 + e^-L), it is Pt times the targets' mean of log2(1 + e^-(s + L)),
        plus 1 - Pt times the nontargets' mean of log2(1 + e^(s + L)).
        """
        nats, prior = 0.0, 1 / (1 + np.exp(-log_odds))
        for start in range(0, len(self.scores), _BLOCK):
            odds, points = self.scores[start : start + _BLOCK] + log_odds, slice(start, start + _BLOCK + 1)
            shared = np.log1p(np.exp(-np.abs(odds)))  # log(1 + e^s) = max(s, 0) + this, and it cannot overflow
            nats += prior * (np.diff(self.p_miss[points]) @ (shared - np.minimum(odds, 0)))
            nats -= (1 - prior) * (np.diff(self.p_fa[points]) @ (shared + np.maximum(odds, 0)))
        return float(nats / np.log(2))

    def bayes_error(self, log_odds: float) -> float:
        """Pt Pmiss + (1 - Pt) Pfa at the threshold -L, where L is the prior log odds and Pt = 1 / (1 + e^-L)."""
        prior, point = 1 / (1 + np.exp(-log_odds)), self.point_at(-log_odds)
        return float(prior * self.p_miss[point] + (1 - prior) * self.p_fa[point])

    def best_calibrated(self) -> "Curve":
        """The curve after the best rising map of the scores to log-likelihood ratios, by pooling adjacent violators."""
        hull = self.convex_hull()
        targets, nontargets = np.log(np.maximum([np.diff(hull.p_miss), -np.diff(hull.p_fa)], 1e-300))
        return Curve(targets - nontargets, hull.p_miss, hull.p_fa)

    def cllr(self) -> float:
        """The cross-entropy in bits at a prior of 0.5."""
        return self.cross_entropy(0)

    def min_cllr(self) -> float:
        """The Cllr after the best rising map of the scores."""
        return self.best_calibrated().cllr()
