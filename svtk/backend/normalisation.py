"""Score normalisation against a cohort of impostors."""

import numpy as np

from svtk.errors import InputError


def cohort_statistics(scores: np.ndarray, top: int = 0) -> np.ndarray:
    """(..., C) cohort scores of models or tests -> (..., 2) the mean and deviation of all, or of the `top` highest."""
    chosen = np.sort(scores)[..., -top:]
    if chosen.shape[-1] < 2 or not (np.ptp(chosen, axis=-1) > 0).all():
        raise InputError(f"expected at least 2 different cohort scores, found {min(1, chosen.shape[-1])}")
    return np.stack([chosen.mean(-1), chosen.std(-1)], axis=-1)


def normalise(scores: np.ndarray, sides: list[np.ndarray]) -> np.ndarray:
    """The mean over `sides` of (score - mean) / deviation, where a side is the (N, 2) statistics of each trial.

    The model's side alone is Z-norm, the test's T-norm, and both S-norm.
    """
    return np.mean([(scores - side[:, 0]) / side[:, 1] for side in sides], axis=0)
