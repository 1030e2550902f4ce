"""The branch that scores i-vectors, or vectors of covariances, with PLDA."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtk.backend.plda import Plda
from svtk.ivector.extractor import Extractor
from svtk.system.analysers import CovarianceAnalyser, GmmAnalyser
from svtk.vectors.covariances import CovarianceExtractor


@dataclass(frozen=True, eq=False)
class PldaBranch:
    """PLDA's log-likelihood ratio. A row is the extractor's vector, transformed, then its number of sessions."""

    analyser: GmmAnalyser | CovarianceAnalyser
    extractor: Extractor | CovarianceExtractor
    plda: Plda
    pooled: bool  # a model is the vector of its pooled statistics; otherwise each recording is a session

    @property
    def size(self) -> int:
        """The length of a row: the extractor's rank R, and one place for the number of sessions."""
        return self.extractor.rank + 1

    def enroll(self, speakers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """Each of K speakers' summaries -> (K, R + 1) rows: the mean vector, then its number of sessions."""
        if self.pooled:
            return self.prepare([np.sum(summaries, axis=0) for summaries in speakers])
        counts = np.array([len(summaries) for summaries in speakers])
        rows = np.add.reduceat(
            self.prepare([each for summaries in speakers for each in summaries]), counts.cumsum() - counts
        )
        rows[:, :-1] /= rows[:, -1:]
        return rows

    def prepare(self, tests: Sequence[np.ndarray]) -> np.ndarray:
        """L tests' summaries -> (L, R + 1) rows: the vector in PLDA's space, then 1 for its one session."""
        vectors = self.plda.transform(self.extractor.extract(self.analyser.statistics(tests)))
        return np.column_stack([vectors, np.ones(len(vectors))])

    def score(self, models: np.ndarray, tests: np.ndarray) -> np.ndarray:
        """K models' rows and L tests' rows -> (K, L) PLDA log-likelihood ratios."""
        return self.plda.scores(models[:, :-1], models[:, -1], tests[:, :-1])
