"""The branches on statistics: supervectors with a cosine, and i-vectors or covariances with PLDA."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtk.backend.plda import Plda
from svtk.ivector.extractor import Extractor
from svtk.system.analysers import CovarianceAnalyser, GmmAnalyser
from svtk.vectors.covariances import CovarianceExtractor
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
        """M D after NAP or WCCN, and the rank after LDA."""
        return len(self.projection.basis if self.projection.shrink is None else self.projection.mean)

    def enroll(self, speakers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """(K, size) unit vectors."""
        return self.prepare([np.sum(summaries, axis=0) for summaries in speakers])

    def prepare(self, tests: Sequence[np.ndarray]) -> np.ndarray:
        """(L, size) unit vectors."""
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
        """(K, L) cosines."""
        return models @ tests.T


@dataclass(frozen=True, eq=False)
class PldaBranch:
    """PLDA's log-likelihood ratio. A row is the extractor's vector, transformed, then its number of sessions."""

    analyser: GmmAnalyser | CovarianceAnalyser
    extractor: Extractor | CovarianceExtractor
    plda: Plda
    pooled: bool  # a model is the vector of its pooled statistics; otherwise each recording is a session

    @property
    def size(self) -> int:
        """R + 1."""
        return self.extractor.rank + 1

    def enroll(self, speakers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """(K, R + 1)."""
        if self.pooled:
            return self.prepare([np.sum(summaries, axis=0) for summaries in speakers])
        counts = np.array([len(summaries) for summaries in speakers])
        rows = np.add.reduceat(
            self.prepare([each for summaries in speakers for each in summaries]), counts.cumsum() - counts
        )
        rows[:, :-1] /= rows[:, -1:]
        return rows

    def prepare(self, tests: Sequence[np.ndarray]) -> np.ndarray:
        """(L, R + 1)."""
        vectors = self.plda.transform(self.extractor.extract(self.analyser.statistics(tests)))
        return np.column_stack([vectors, np.ones(len(vectors))])

    def score(self, models: np.ndarray, tests: np.ndarray) -> np.ndarray:
        """(K, L)."""
        return self.plda.scores(models[:, :-1], models[:, -1], tests[:, :-1])
