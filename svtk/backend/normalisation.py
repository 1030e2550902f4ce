"""Score normalisation against a cohort of impostors."""

import numpy as np

from svtk.errors import InputError


def cohort_statistics(scores: np.ndarray, top: int = 0) -> tuple[float, float]:
    """The mean and deviation of one model's or test's (N,) cohort scores: all of them, or the `top` highest."""
    chosen = np.sort(scores)[-top:]
    if len(chosen) < 2 or not np.ptp(chosen) > 0:
        raise InputError(f"expected at least 2 different cohort scores, found {len(set(chosen.tolist()))}")
    return float(chosen.mean()), float(chosen.std())


def normalise(scores: np.ndarray, sides: list[np.ndarray]) -> np.ndarray:
    """The mean over `sides` of (score - mean) / deviation, where a side is the (N, 2) statistics of each trial.

    The model's side alone is Z-norm, the test's T-norm, and both S-norm.
    """
    return np.mean([(scores - side[:, 0]) / side[:, 1] for side in sides], axis=0)
