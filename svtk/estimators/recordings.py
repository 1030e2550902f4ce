"""Transformers whose samples are recordings: from audio to frames, and from frames to a vector."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted

from svtk.errors import InputError, located
from svtk.frontend.pipeline import extract
from svtk.frontend.settings import FrontEnd
from svtk.gmm import training
from svtk.gmm.adaptation import map_means, whole_statistics
from svtk.gmm.model import Gmm
from svtk.gmm.scoring import AdaptedModels
from svtk.gmm.statistics import accumulate
from svtk.models.ubm import load_ubm
from svtk.system.sources import AudioLike, load_all
from svtk.vectors.supervectors import supervectors
from svtk.vectors.taylor import taylor_orders

UbmLike = str | os.PathLike | Gmm | None


class Cepstra(TransformerMixin, BaseEstimator):
    """The front end of `svtk extract-features`. It learns nothing.

    Args:
        settings: That command's options, such as `{"num_ceps": 13, "warp": True}`. The defaults are the Taylor paper's.
    """

    def __init__(self, settings: Mapping[str, Any] | None = None) -> None:
        self.settings = settings

    def fit(self, X: Iterable[AudioLike], y: ArrayLike | None = None) -> Self:
        """Do nothing."""
        return self

    def transform(self, X: Iterable[AudioLike]) -> list[np.ndarray]:
        """Recordings, as `svtk.read_audio` takes them -> a (speech frames, D) matrix for each."""
        front_end, recordings = FrontEnd(**self.settings or {}), []
        for name, audio in load_all(list(X) if hasattr(X, "__array__") else X):
            with located(name):
                recordings.append(extract(audio.samples, audio.rate, front_end))
        return recordings

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def _recordings(X: Iterable[ArrayLike]) -> list[np.ndarray]:
    recordings = [np.asarray(frames) for frames in X]
    if not recordings or any(frames.ndim != 2 for frames in recordings):
        raise InputError("expected a list with a (frames, D) matrix for each recording")
    return [check_array(frames, dtype=np.float32) for frames in recordings]


class _OnUbm(TransformerMixin, BaseEstimator):
    """What the transformers that need a UBM share."""

    ubm: UbmLike
    num_gauss: int
    num_iters: int
    relevance: float
    seed: int

    def _fit_ubm(self, recordings: list[np.ndarray]) -> Gmm:
        check_scalar(self.relevance, "relevance", Real, min_val=0, include_boundaries="neither")
        if self.ubm is not None:
            return self.ubm if isinstance(self.ubm, Gmm) else load_ubm(os.fspath(self.ubm)).model
        check_scalar(self.num_gauss, "num_gauss", Integral, min_val=1)
        keyed = ((str(number), frames) for number, frames in enumerate(recordings))
        ubm = training.initialise(training.sample_frames(keyed, training.INIT_FRAMES, self.seed), self.num_gauss)
        for _ in range(self.num_iters):
            ubm = training.update(ubm, accumulate(ubm, recordings))
        return ubm


class MapSupervectors(_OnUbm):
    """A UBM, and each recording's supervector of MAP means: `svtk train-ubm`, `map-adapt` and `make-supervectors`.

    The dot product of two supervectors is the KL kernel. The UBM is kept in `ubm_`.

    Args:
        ubm: A UBM's file or another estimator's `ubm_`, for frames of the same front end. With None, `fit` trains one.
        num_gauss: Components of a UBM that is trained here.
        num_iters: Its passes of EM over all the frames.
        relevance: MAP's relevance factor.
        root_lengths: Whether each component's block is divided by the root of its length.
        seed: Chooses the frames that the UBM starts from.
    """

    def __init__(
        self, ubm: UbmLike = None, *, num_gauss: int = 256, num_iters: int = 6, relevance: float = 16.0,
        root_lengths: bool = False, seed: int = 0,
    ) -> None:  # fmt: skip
        self.ubm, self.num_gauss, self.num_iters, self.seed = ubm, num_gauss, num_iters, seed
        self.relevance, self.root_lengths = relevance, root_lengths

    def fit(self, X: Iterable[ArrayLike], y: ArrayLike | None = None) -> Self:
        """Train the UBM on a (frames, D) matrix for each recording, or load it."""
        self.ubm_ = self._fit_ubm(_recordings(X))
        return self

    def transform(self, X: Iterable[ArrayLike]) -> np.ndarray:
        """N matrices of (frames, D) -> (N, M D) float32."""
        check_is_fitted(self)
        means = (map_means(self.ubm_, whole_statistics(self.ubm_, [each]), self.relevance) for each in _recordings(X))
        return np.concatenate([supervectors(self.ubm_, each, self.root_lengths) for each in means])


class TaylorFeatures(_OnUbm):
    """The Taylor orders of each recording's log-likelihood, side by side, as `svtk taylor-orders` gives them.

    The UBM is kept in `ubm_`, and the (M, D) point where the orders are taken in `means_`. The other arguments are
    those of `MapSupervectors`.

    Args:
        orders: Some of 0, 1, 2 and 3. Order 0 has M values, and each of the others M D.
        at: "ubm" for the UBM's means. "model" is the paper's choice: the MAP means of the target, whose recordings are
            those with the higher of the two labels in `y`.
        top_c: The UBM's best components kept for a frame; 0 is exact.
    """

    def __init__(
        self, ubm: UbmLike = None, *, orders: Sequence[int] = (0, 1, 2, 3), at: str = "ubm", top_c: int = 10,
        num_gauss: int = 256, num_iters: int = 6, relevance: float = 16.0, seed: int = 0,
    ) -> None:  # fmt: skip
        self.ubm, self.num_gauss, self.num_iters, self.seed = ubm, num_gauss, num_iters, seed
        self.orders, self.at, self.top_c, self.relevance = orders, at, top_c, relevance

    def fit(self, X: Iterable[ArrayLike], y: ArrayLike | None = None) -> Self:
        """Train the UBM on a (frames, D) matrix for each recording, or load it, and find the point."""
        if self.at not in ("ubm", "model") or not len(self.orders) or not set(self.orders) <= {0, 1, 2, 3}:
            raise InputError(f"expected orders from 0 to 3 at 'ubm' or 'model', found {self.orders} at {self.at!r}")
        recordings, labels = _recordings(X), np.asarray(y)
        if self.at == "model" and len(np.unique(labels)) != 2:
            raise InputError("at='model' needs one target: expected a y with two classes")
        self.ubm_ = self._fit_ubm(recordings)
        self.means_ = self.ubm_.means
        if self.at == "model":
            check_consistent_length(recordings, labels)
            own = compress(recordings, labels == np.unique(labels)[1])
            self.means_ = map_means(self.ubm_, whole_statistics(self.ubm_, own), self.relevance)
        return self

    def transform(self, X: Iterable[ArrayLike]) -> np.ndarray:
        """N matrices of (frames, D) -> (N, the orders' sizes) float32."""
        check_is_fitted(self)
        point, only = AdaptedModels(self.ubm_, self.means_[None], self.top_c), np.zeros(1, int)
        return np.vstack([taylor_orders(point, each, only, self.orders, self.relevance) for each in _recordings(X)])
