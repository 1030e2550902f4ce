"""The recommended system, from audio to a score: what recipes/sre does in stages, for one trial."""

from dataclasses import dataclass

import numpy as np

from svtk.backend.calibration import Calibration
from svtk.frontend.settings import FrontEnd
from svtk.gmm.adaptation import map_means, whole_statistics
from svtk.gmm.model import Gmm
from svtk.vectors.projections import Projection
from svtk.vectors.supervectors import supervectors, unit_length


@dataclass(frozen=True)
class Branch:
    front_end: FrontEnd
    ubm: Gmm
    projection: Projection
    relevance: float
    root_lengths: bool

    def embed(self, recordings: list[np.ndarray]) -> np.ndarray:
        """(T, D) features of one speaker's recordings -> a unit vector."""
        means = map_means(self.ubm, whole_statistics(self.ubm, recordings), self.relevance)
        vector = unit_length(supervectors(self.ubm, means, self.root_lengths)[0])
        return unit_length(self.projection.apply(vector).astype(np.float64))


@dataclass(frozen=True)
class System:
    branches: list[Branch]
    calibration: Calibration | None

    def score(self, enrolment: list[list[np.ndarray]], test: list[np.ndarray]) -> float:
        """Features for each branch -> the log-likelihood ratio, or the mean cosine if there is no calibration."""
        sides = zip(self.branches, enrolment, test, strict=True)
        cosines = np.array([branch.embed(known) @ branch.embed([unknown]) for branch, known, unknown in sides])
        return float(self.calibration.apply(cosines[None])[0] if self.calibration else cosines.mean())
