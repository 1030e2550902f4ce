"""Prior-weighted logistic regression: calibration of one system, or trained fusion of several."""

from dataclasses import dataclass

import numpy as np

from svtk.errors import InputError
from svtk.metrics.detection import require_both_classes


@dataclass(frozen=True, eq=False)
class Calibration:
    weights: np.ndarray  # (S,)
    offset: float

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """(N, S) scores of S systems -> (N,) natural-log likelihood ratios."""
        if scores.shape[1] != len(self.weights):
            raise InputError(f"expected the scores of {len(self.weights)} systems, found {scores.shape[1]}")
        return scores @ self.weights + self.offset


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
