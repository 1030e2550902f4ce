"""How far two sides are unusual in the same way, which is the mark of a shared channel of any kind."""

from dataclasses import dataclass

import numpy as np

RIDGE = 0.2  # of each variance: with less, what rules is the directions in which dev's few speakers happen to agree
USUAL = 97  # the percentile of a calibration's trials up to which a pair is trusted in full
HARMLESS = 1.5  # a ratio up to this decides nothing, and shrinking it would only mix true speakers with impostors


def _agreement(mean: np.ndarray, whitening: np.ndarray, known: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    return (((known - mean) @ whitening) * ((unknown - mean) @ whitening)).sum(1)


@dataclass(frozen=True, eq=False)
class Oddity:
    """The dot product of two sides' whitened qualities, against those of the trials that it was fitted on."""

    mean: np.ndarray  # (Q,)
    whitening: np.ndarray  # (Q, Q - 1)
    usual: float
    width: float

    def trust(self, ratios: np.ndarray, known: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        """(N,) ratios and (N, Q) qualities of each side -> (N,) the factors that shrink the ratios.

        What passes HARMLESS is divided by (1 + e^2)^3, with e the widths by which the product passes usual.
        """
        excess = (_agreement(self.mean, self.whitening, known, unknown) - self.usual).clip(0) / self.width
        return 1 - (1 - HARMLESS / ratios.clip(HARMLESS)) * (1 - (1 + excess**2) ** -3)


def train_oddity(known: np.ndarray, unknown: np.ndarray) -> Oddity:
    """From N trials' (N, Q) qualities. The first is the duration, in which two sides may agree freely."""
    sides = np.vstack([known, unknown])
    mean, covariance = sides.mean(0), np.cov(sides.T)
    ridge = np.append(0, RIDGE * np.diag(covariance)[1:]) + 1e-9
    # The whitening is triangular, so its later columns are what the duration leaves unexplained.
    whitening = np.linalg.inv(np.linalg.cholesky(covariance + np.diag(ridge))).T[:, 1:].copy()
    median, usual, rare = np.percentile(_agreement(mean, whitening, known, unknown), [50, USUAL, 99])
    return Oddity(mean, whitening, float(usual), float(rare - median) / 4 + 1e-9)
