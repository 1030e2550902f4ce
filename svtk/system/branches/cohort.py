"""Adaptive S-norm inside a system."""

from dataclasses import dataclass

import numpy as np

from svtk.backend.normalisation import cohort_statistics
from svtk.system.protocols import Branch


@dataclass(frozen=True, eq=False)
class Cohort:
    """Other people's recordings, as one branch's models and tests. Often the two are the same array."""

    models: np.ndarray  # (C, size)
    tests: np.ndarray  # (C, size)
    top: int

    def statistics(self, branch: Branch, rows: np.ndarray, enrolled: bool) -> np.ndarray:
        """(K, 2): the mean and deviation of each model's, or each test's, `top` highest cohort scores."""
        scores = branch.score(rows, self.tests) if enrolled else branch.score(self.models, rows).T
        return cohort_statistics(scores, self.top)
