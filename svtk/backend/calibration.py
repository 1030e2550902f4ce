"""Prior-weighted logistic regression: calibration of one system, or trained fusion of several."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svtk.errors import InputError
from svtk.metrics.detection import require_both_classes


@dataclass(frozen=True, eq=False)
class Calibration:
    """The ratio is weights . scores + offset."""

    weights: np.ndarray  # (S,)
    offset: float

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """(N, S) scores of S systems -> (N,) natural-log likelihood ratios."""
        if scores.shape[1] != len(self.weights):
            raise InputError(f"expected the scores of {len(self.weights)} systems, found {scores.shape[1]}")
        return scores @ self.weights + self.offset


class Spread(NamedTuple):
    """Where one system's scores lie. For scores with no record, it is all that tells one system from another."""

    low: float  # the 0.1th percentile
    median: float
    high: float  # the 99.9th
    trials: int

    @classmethod
    def of(cls, scores: np.ndarray) -> "Spread":
        """Of (N,) scores; beyond 200,000, of an even sample."""
        low, median, high = np.percentile(scores[:: 1 + len(scores) // 200_003], [0.1, 50, 99.9]).tolist()
        return cls(low, median, high, len(scores))

    def __str__(self) -> str:
        return f"from {self.low:.3g} to {self.high:.3g}"

    def admits(self, other: "Spread") -> bool:
        """False for scores on another scale: far outside this range, or many and over 10 times wider or narrower."""
        width, other_width = self.high - self.low, other.high - other.low
        inside = self.low - width <= other.median <= self.high + width
        return inside and other_width <= 10 * width and (other.trials < 100 or other_width >= width / 10)


def train_calibration(scores: np.ndarray, targets: np.ndarray, prior: float) -> Calibration:
    """Minimise the cross-entropy of (N, S) scores, with the classes weighted as prior : 1 - prior."""
    from sklearn.linear_model import LogisticRegression

    require_both_classes(targets)
    mean, deviation = scores.mean(0), scores.std(0)
    if not deviation.all():
        raise InputError(f"expected scores that vary, found system {int(deviation.argmin()) + 1} constant")
    weights = np.where(targets, prior / targets.mean(), (1 - prior) / (1 - targets.mean()))
    # The penalty is negligible on thousands of trials, and keeps the weights finite when the classes do not overlap.
    regression = LogisticRegression(C=10.0, solver="newton-cholesky", tol=1e-10, max_iter=200)
    regression.fit((scores - mean) / deviation, targets, sample_weight=weights)
    slopes = regression.coef_[0] / deviation
    return Calibration(slopes, float(regression.intercept_[0] - slopes @ mean - np.log(prior / (1 - prior))))
