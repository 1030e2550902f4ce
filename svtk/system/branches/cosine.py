"""The branch that scores projected GMM supervectors with a cosine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtk.system.analysers import GmmAnalyser
from svtk.vectors.projections import Projection
from svtk.vectors.supervectors import unit_length, unit_supervectors

CHANNEL_DIRECTIONS = 40


@dataclass(frozen=True, eq=False)
class CosineBranch:
    """The cosine of projected supervectors. A model pools the statistics of its recordings."""

    analyser: GmmAnalyser
    projection: Projection
    relevance: float
    root_lengths: bool

    @property
    def size(self) -> int:
        """The length of a row: that of a supervector after NAP or WCCN, or the rank after LDA."""
        return len(self.projection.basis if self.projection.shrink is None else self.projection.mean)

    def enroll(self, speakers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """Each of K speakers' summaries -> (K, size) projected unit supervectors of their summed statistics."""
        return self.prepare([np.sum(summaries, axis=0) for summaries in speakers])

    def prepare(self, tests: Sequence[np.ndarray]) -> np.ndarray:
        """L tests' summaries -> (L, size) projected supervectors of length 1."""
        return unit_length(self.projection.apply(self._supervectors(tests)))

    def _supervectors(self, summaries: Sequence[np.ndarray]) -> np.ndarray:
        statistics = self.analyser.statistics(summaries)
        return unit_supervectors(self.analyser.ubm.weights, statistics, self.relevance, self.root_lengths)

    @property
    def is_nap(self) -> bool:
        """Whether the projection removes its directions whole."""
        return self.projection.shrink is not None and bool(self.projection.shrink.min() == 1)

    @property
    def channel_size(self) -> int:
        """WCCN's leading directions are those of channels. NAP's, which it removes whole, mix channels and voices."""
        shrink = self.projection.shrink
        return 0 if shrink is None or self.is_nap else min(CHANNEL_DIRECTIONS, len(shrink))

    def channel(self, speakers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """(K, channel_size) coordinates along them."""
        vectors = self._supervectors([np.sum(summaries, axis=0) for summaries in speakers])
        return (vectors - self.projection.mean) @ self.projection.basis[: self.channel_size].T

    def score(self, models: np.ndarray, tests: np.ndarray) -> np.ndarray:
        """K models' rows and L tests' rows -> (K, L) cosines."""
        return models @ tests.T
