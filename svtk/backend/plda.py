"""Two-covariance PLDA: a speaker's centre is y ~ N(mean, B), and each of their vectors is x ~ N(y, W)."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from svtk.backend.whitening import normalise_length, row_blocks, train_whitening
from svtk.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Plda:
    """Kaldi's diagonal form: u = basis (x - mean) has W = I and B = diag(psi).

    The whitening of training is part of `mean` and `basis`, and scoring normalises lengths, so it takes raw vectors.
    """

    mean: np.ndarray  # (R,)
    basis: np.ndarray  # (R, R), which Kaldi calls the transform
    psi: np.ndarray  # (R,)

    def __post_init__(self) -> None:
        if self.mean.ndim != 1 or self.psi.shape != self.mean.shape or self.basis.shape != self.mean.shape * 2:
            raise InputError("the PLDA model's arrays do not fit one another")
        if not all(np.isfinite(array).all() for array in (self.mean, self.basis, self.psi)) or (self.psi < 0).any():
            raise InputError("expected a PLDA model of finite numbers and no negative variance")

    def transform(self, vectors: np.ndarray) -> np.ndarray:
        """(..., R) raw vectors -> (..., R) u. The map is affine, so sessions may be averaged before it or after."""
        if vectors.shape[-1] != len(self.mean):
            raise InputError(f"expected vectors of the PLDA's {len(self.mean)} dimensions, found {vectors.shape[-1]}")
        return (vectors - self.mean) @ self.basis.T

    def rescale(self, transformed: np.ndarray, counts: np.ndarray | int = 1) -> np.ndarray:
        """Length normalisation, as Kaldi's: (K, R) means of (K,) sessions, scaled to sum u^2 / (psi + 1 / n) = R."""
        deviations = np.sqrt(self.psi + 1 / np.reshape(counts, (-1, 1)))
        return normalise_length(transformed / deviations) * deviations

    def model_terms(self, models: np.ndarray, counts: np.ndarray, normalise: bool = True) -> np.ndarray:
        """(K, R) transformed means of (K,) sessions -> (K, 2R + 1), whose product with `test_terms` is the score."""
        sessions = np.reshape(counts, (-1, 1))
        shrink = sessions * self.psi / (sessions * self.psi + 1)
        centres = shrink * (self.rescale(models, counts) if normalise else models)
        same, other = 1 + shrink / sessions, 1 + self.psi
        constants = (np.log(other / same) - centres**2 / same).sum(1) / 2
        return np.column_stack([centres / same, (1 / other - 1 / same) / 2, constants])

    def test_terms(self, tests: np.ndarray, normalise: bool = True) -> np.ndarray:
        """(L, R) transformed tests -> (L, 2R + 1): [u, u^2, 1]."""
        tests = self.rescale(tests) if normalise else tests
        return np.column_stack([tests, tests**2, np.ones(len(tests))])

    def scores(self, models: np.ndarray, counts: np.ndarray, tests: np.ndarray, normalise: bool = True) -> np.ndarray:
        """(K, L) log-likelihood ratios of (K, R) transformed means of (K,) sessions against (L, R) transformed tests.

        With s = n psi / (n psi + 1), a score is log N(test; s model, 1 + s / n) - log N(test; 0, 1 + psi).
        `normalise` puts both sides through `rescale` first.
        """
        return self.model_terms(models, counts, normalise) @ self.test_terms(tests, normalise).T


def diagonalise(mean: np.ndarray, between: np.ndarray, within: np.ndarray) -> Plda:
    """An (R,) mean and the (R, R) covariances B and W -> the same model in diagonal form, largest psi first."""
    whitening = np.linalg.inv(np.linalg.cholesky(within))
    psi, axes = np.linalg.eigh(whitening @ between @ whitening.T)
    return Plda(mean, axes.T[::-1] @ whitening, np.maximum(psi[::-1], 0))


def em_steps(
    vectors: np.ndarray, labels: Sequence[str], prior: float, prepare: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> Iterator[tuple[Plda, float]]:
    """The endless EM iterates for (N, R) vectors about a mean of zero, each with its objective in nats a vector.

    B and W are each smoothed with `prior` imagined speakers or sessions, whose covariance is a multiple of I. The
    objective is the log-likelihood of the real and the imagined data, less a constant, and never falls.
    The vectors first go through `prepare`, a block at a time.
    """
    _, index, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    (count, dim), speakers, sessions = vectors.shape, len(sizes), sizes[:, None]
    if speakers < 2:
        raise InputError(f"PLDA needs at least two speakers, found one: {labels[0]!r}")
    means, moment = np.zeros((speakers, dim)), np.zeros((dim, dim))
    for rows in row_blocks(vectors):
        block = prepare(vectors[rows])
        np.add.at(means, index[rows], block)
        moment += block.T @ block
    means /= sessions
    scatter = moment - (means * sessions).T @ means
    if not np.trace(scatter) > 1e-9 * np.trace(moment):
        raise InputError("PLDA needs speakers with several different sessions, found one session for each speaker")
    prior_between, prior_within = np.mean(means**2), np.trace(scatter) / (dim * (count - speakers))
    between, within = prior_between * np.eye(dim), prior_within * np.eye(dim)
    while True:
        plda = diagonalise(np.zeros(dim), between, within)
        basis, psi = plda.basis, plda.psi
        centres, spread, lengths = means @ basis.T, psi + 1 / sessions, (basis**2).sum(1)
        log_det = 2 * np.linalg.slogdet(basis)[1]  # -log |W|
        cost = (np.log(spread) + centres**2 / spread).sum() + (basis @ scatter * basis).sum() - count * log_det
        if prior:
            cost += prior * ((prior_within + prior_between / psi) @ lengths + np.log(psi).sum() - 2 * log_det)
        yield plda, float(-cost / (2 * count))
        back = np.linalg.inv(basis)
        expected, variances = centres * psi / spread, psi / (sessions * spread)
        residuals = centres - expected
        between = back @ (expected.T @ expected + np.diag(variances.sum(0))) @ back.T
        within = back @ ((residuals * sessions).T @ residuals + np.diag(sizes @ variances)) @ back.T + scatter
        between = (between + prior * prior_between * np.eye(dim)) / (speakers + prior)
        within = (within + prior * prior_within * np.eye(dim)) / (count + prior)


def train_plda(vectors: np.ndarray, labels: Sequence[str], passes: int = 10, smoothing: float = 1.0) -> Plda:
    """Whiten (N, R) raw vectors, normalise their lengths, and fit B and W by EM. `labels` are their speakers.

    `smoothing` times R imagined speakers and sessions keep the model regular however few the real ones are.
    """
    whitening = train_whitening(vectors)

    def prepare(block: np.ndarray) -> np.ndarray:
        return normalise_length(whitening.apply(block).astype(np.float64))

    plda, objective = next(islice(em_steps(vectors, labels, smoothing * vectors.shape[1], prepare), passes, None))
    log.info("PLDA after %d passes: %.4f nats a vector", passes, objective)
    return Plda(whitening.mean.astype(np.float64), plda.basis @ whitening.basis, plda.psi)


class Adaptation(NamedTuple):
    """The settings of `adapt_plda`."""

    within_covar_scale: float  # the share of the excess variance that goes to W
    between_covar_scale: float  # and to B
    mean_diff_scale: float  # how much the move of the mean counts as variance
    normalise_length: bool  # whether each centred vector is first scaled as scoring will scale it


# Kaldi's models take vectors that other programs have centred and normalised. These are ivector-adapt-plda's defaults.
KALDI_ADAPTATION = Adaptation(0.3, 0.7, 1.0, False)
# `train_plda`'s take raw vectors. So the new ones are centred and normalised here, as Kaldi's sre16 recipe does before
# it adapts, and the shares are that recipe's.
RAW_ADAPTATION = Adaptation(0.75, 0.25, 0.0, True)


def adapt_plda(plda: Plda, vectors: np.ndarray, settings: Adaptation = RAW_ADAPTATION) -> Plda:
    """Move the model to the domain of (N, R) unlabelled vectors, whose mean it takes.

    Their variance is their covariance plus mean_diff_scale d d', where d is the move of the mean. In each direction
    where that is more than B + W, the settings' shares of the excess are added to W and to B.
    """
    within_share, between_share, shift_share, normalise = settings
    count, dim = vectors.shape
    if count <= dim and (within_share or between_share):
        raise InputError(
            f"{count} vectors cannot show the covariance of {dim} dimensions: "
            "add vectors, or set both scales to 0 to move only the mean"
        )
    centred = plda.transform(vectors)
    centred -= (shift := centred.mean(0))
    deviations = np.sqrt(1 + plda.psi)
    scaled = (plda.rescale(centred) if normalise else centred) / deviations
    shift /= deviations
    variances, axes = np.linalg.eigh(scaled.T @ scaled / count + shift_share * np.outer(shift, shift))
    excess = (axes * np.maximum(variances - 1, 0)) @ axes.T * np.outer(deviations, deviations)
    moved = diagonalise(plda.mean, np.diag(plda.psi) + between_share * excess, np.eye(dim) + within_share * excess)
    return Plda(vectors.mean(0, dtype=np.float64), moved.basis @ plda.basis, moved.psi)
