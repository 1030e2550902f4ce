"""The kind of audio that a calibration knows, as an ellipsoid of quality measures."""

from dataclasses import dataclass, replace

import numpy as np

RIDGE = 0.3  # of each variance: without it, the directions in which dev's speakers happen to agree would rule


@dataclass(frozen=True, eq=False)
class Domain:
    """A side's distance is the Mahalanobis distance of its quality measures from the nearest centre, over a limit.

    A pair lies outside when both of its sides do. One strange side only lowers a score, while two can look alike.
    """

    centres: np.ndarray  # (C, Q): the calibration's mean, then that of each set that it was adapted to
    whitening: np.ndarray  # (Q, R), divided by the limit
    deviations: np.ndarray  # (Q,)

    def distances(self, qualities: np.ndarray) -> np.ndarray:
        """(..., Q) -> (...) distances; above 1 is outside."""
        whitened = qualities @ self.whitening
        return np.min([np.linalg.norm(whitened - centre, axis=-1) for centre in self.centres @ self.whitening], axis=0)

    def strangest(self, sides: np.ndarray) -> np.ndarray:
        """(2, N, Q) -> (N,) the measure, other than the duration, in which both sides are furthest from the usual."""
        return 1 + (np.abs(sides - self.centres[0]).min(0) / self.deviations)[:, 1:].argmax(1)

    def including(self, qualities: np.ndarray) -> "Domain":
        """The domain with one more centre, at the median of (K, Q) quality measures."""
        return replace(self, centres=np.vstack([self.centres, np.median(qualities, axis=0)]))


def fit_domain(sides: np.ndarray, columns: np.ndarray, inside: float) -> Domain:
    """From the (2, N, Q) quality measures of a calibration's pairs, of which `inside` per cent are to lie inside.

    Distances take the measures in `columns`, the first of which is the duration.
    """
    every = np.vstack(list(sides))
    covariance = np.cov(every[:, columns].T)
    # The last term keeps a measure that never varied, such as the bandwidth of calls, from being divided by 0.
    covariance += np.diag(np.append(0, RIDGE * np.diag(covariance)[1:]) + 1e-6)
    # The whitening is triangular, so its later columns are what the duration leaves unexplained.
    whitening = np.zeros((every.shape[1], len(columns) - 1))
    whitening[columns] = np.linalg.inv(np.linalg.cholesky(covariance)).T[:, 1:]
    domain = Domain(every.mean(0)[None], whitening, every.std(0) + 1e-3)
    return replace(domain, whitening=whitening / np.percentile(domain.distances(sides).min(0), inside))
