"""Calibration by the quality of the two sides."""

from dataclasses import dataclass

import numpy as np

from svtk.backend.calibration import Calibration, train_calibration


def _inputs(scores: np.ndarray, known: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    h = -np.logaddexp(-known[:, :1], -unknown[:, :1])
    return np.hstack([scores, scores * h, h, h * h])


@dataclass(frozen=True, eq=False)
class QualityCalibration:
    """A calibration that knows each side's seconds of speech."""

    fusion: Calibration

    def apply(self, scores: np.ndarray, known: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        """(N,) ratios."""
        return self.fusion.apply(_inputs(scores, known, unknown))

    def trust(self, known: np.ndarray, unknown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N,) factors."""
        return np.ones(len(known)), np.zeros(len(known), int)


def train_quality_calibration(
    scores: np.ndarray, known: np.ndarray, unknown: np.ndarray, targets: np.ndarray, shared: np.ndarray
) -> QualityCalibration:
    """Fit it."""
    return QualityCalibration(train_calibration(_inputs(scores, known, unknown), targets, 0.3))
