"""Projections and PLDA, as transformers of (N, W) vectors whose `y` is their speakers."""

from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from svtk.backend.plda import train_plda
from svtk.metrics.measure import measure
from svtk.vectors.projections import Projection, train_lda, train_nap, train_wccn

FLOATS = np.float64, np.float32


def _training_set(estimator: BaseEstimator, X: ArrayLike, y: ArrayLike | None) -> tuple[np.ndarray, Any]:
    """The checked vectors and their classes. Where the estimator needs no `y`, they may be all of one class."""
    checked = validate_data(estimator, X, y, dtype=FLOATS, ensure_min_samples=2)
    return (checked, np.zeros(len(checked))) if y is None else checked


def _vectors(estimator: BaseEstimator, X: ArrayLike) -> np.ndarray:
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=FLOATS, reset=False)


class _Projector(TransformerMixin, BaseEstimator, ABC):
    """A linear map, kept in `projection_`."""

    rank: int | None

    @abstractmethod
    def _train(self, vectors: np.ndarray, labels: Any) -> Projection: ...

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Train on (N, W) vectors and their (N,) speakers."""
        if self.rank is not None:
            check_scalar(self.rank, "rank", Integral, min_val=1)
        self.projection_ = self._train(*_training_set(self, X, y))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """(N, W) vectors -> float32 rows, as `svtk apply-projection` gives."""
        vectors = _vectors(self, X)
        return self.projection_.apply(vectors)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        tags.target_tags.required = not isinstance(self, NAP)
        return tags


class NAP(_Projector):
    """Nuisance attribute projection, as `svtk train-nap`: centre, and remove the `rank` main within-speaker directions.

    Without `y`, all the vectors are one class.
    """

    rank: int

    def __init__(self, rank: int = 64) -> None:
        self.rank = rank

    def _train(self, vectors: np.ndarray, labels: Any) -> Projection:
        return train_nap(vectors, labels, self.rank)


class _Regularised(_Projector):
    """A map that inverts the within-speaker covariance, and so adds a ridge to it."""

    def __init__(self, rank: int | None = None, *, regularisation: float = 1.0) -> None:
        self.rank, self.regularisation = rank, regularisation

    def _ridge(self) -> float:
        return check_scalar(self.regularisation, "regularisation", Real, min_val=0, include_boundaries="neither")


class WCCN(_Regularised):
    """Within-class covariance normalisation, as `svtk train-wccn`, in the `rank` main directions or in all.

    `regularisation` is the ridge on the within-speaker covariance, in units of its mean variance.
    """

    def _train(self, vectors: np.ndarray, labels: Any) -> Projection:
        return train_wccn(vectors, labels, self._ridge(), self.rank)


class FLDA(_Regularised):
    """Fisher LDA, as `svtk train-lda`, to `rank` dimensions or to one fewer than the speakers.

    `regularisation` is the ridge on the within-speaker covariance, in units of its mean variance.
    """

    def _train(self, vectors: np.ndarray, labels: Any) -> Projection:
        return train_lda(vectors, labels, self._ridge(), self.rank)


class PLDA(TransformerMixin, BaseEstimator):
    """Two-covariance PLDA with whitening and length normalisation, as `svtk train-plda`. The model is `plda_`.

    Args:
        num_iters: Passes of EM.
        smoothing: Imagined speakers and sessions for each dimension, which keep the covariances regular.
    """

    def __init__(self, *, num_iters: int = 10, smoothing: float = 1.0) -> None:
        self.num_iters, self.smoothing = num_iters, smoothing

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on (N, R) vectors and their (N,) speakers."""
        check_scalar(self.smoothing, "smoothing", Real, min_val=0)
        self.plda_ = train_plda(*_training_set(self, X, y), self.num_iters, self.smoothing)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """(N, R) vectors -> (N, R) coordinates, in which the within-speaker covariance is I and the other diagonal."""
        vectors = _vectors(self, X)
        return self.plda_.transform(vectors)

    def ratios(self, models: ArrayLike, tests: ArrayLike, counts: ArrayLike = 1) -> np.ndarray:
        """The (K, L) log-likelihood ratios of `svtk score plda`, for (K, R) models and (L, R) tests.

        Each model is the mean of `counts` sessions: one number, or (K,).
        """
        enrolled = self.transform(models)
        return self.plda_.scores(enrolled, np.broadcast_to(counts, len(enrolled)), self.transform(tests))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """1 - EER over all pairs of the (N, R) vectors, whose (N,) speakers need not be those of training."""
        speakers = np.asarray(y)
        left, right = np.triu_indices(len(speakers), 1)
        return 1 - measure(self.ratios(X, X)[left, right], speakers[left] == speakers[right]).eer_percent / 100

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
