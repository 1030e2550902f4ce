"""Prior-weighted logistic regression: calibration of one system, or trained fusion of several."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svtk.errors import InputError
from svtk.metrics.detection import require_both_classes


@dataclass(frozen=True, eq=False)
class Calibration:
    """A linear map from S systems' scores to a log-likelihood ratio: weights . scores + offset."""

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
        """The spread of (N,) scores. Of more than 200,000, an evenly spaced sample is measured."""
        low, median, high = np.percentile(scores[:: 1 + len(scores) // 200_003], [0.1, 50, 99.9]).tolist()
        return cls(low, median, high, len(scores))

    def __str__(self) -> str:
        return f"from {self.low:.3g} to {self.high:.3g}"

    def admits(self, other: "Spread") -> bool:
        """False for scores on another scale: far outside this range, or many and over 10 times wider or narrower."""
        width, other_width = self.high - self.low, other.high - other.low
        inside = self.low - width <= other.median <= self.high + width
        return inside and other_width <= 10 * width and (other.trials < 100 or other_width >= width / 10)


def fit_logistic(
    inputs: np.ndarray,
    targets: np.ndarray,
    prior: float,
    penalties: np.ndarray | float,
    weights: np.ndarray | None = None,
) -> Calibration:
    """The linear map from (N, S) inputs to LLRs that has the least penalised cross-entropy on (N,) boolean targets.

    The loss is prior E_target[log(1 + e^-z)] + (1 - prior) E_nontarget[log(1 + e^z)] + sum_s penalty_s (w_s d_s)^2 / 2,
    with z = LLR + logit(prior) and d_s the deviation of column s. Each mean E uses the trials' (N,) `weights`, by
    default equal. `penalties` is one positive number, or one for each column.
    """
    from sklearn.linear_model import LogisticRegression

    weights = np.ones(len(targets)) if weights is None else weights
    weights = weights * np.where(targets, prior / weights[targets].sum(), (1 - prior) / weights[~targets].sum())
    # scikit-learn has one penalty for all columns, so a column that needs a heavier one is scaled down.
    least = float(np.min(penalties))
    mean, scale = inputs.mean(0), np.where(np.ptp(inputs, axis=0) > 0, inputs.std(0), 1) * np.sqrt(penalties / least)
    regression = LogisticRegression(C=1 / least, solver="newton-cholesky", tol=1e-10, max_iter=200)
    slopes = regression.fit((inputs - mean) / scale, targets, weights).coef_[0] / scale
    return Calibration(slopes, float(regression.intercept_[0] - slopes @ mean - np.log(prior / (1 - prior))))


def train_calibration(scores: np.ndarray, targets: np.ndarray, prior: float) -> Calibration:
    """(N, S) scores of S systems and (N,) boolean targets -> the map to LLRs with the least cross-entropy.

    Targets and nontargets are weighted as prior : 1 - prior.
    """
    require_both_classes(targets)
    if not (deviation := scores.std(0)).all():
        raise InputError(f"expected scores that vary, found system {int(deviation.argmin()) + 1} constant")
    # The penalty is negligible on thousands of trials, and keeps the weights finite when the classes do not overlap.
    return fit_logistic(scores, targets, prior, 0.1 / len(scores))
