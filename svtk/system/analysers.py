"""Analysers: from a recording to what branches need of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtk.audio.sound import Audio
from svtk.frontend.pipeline import extract
from svtk.frontend.settings import FrontEnd
from svtk.gmm.model import Gmm
from svtk.gmm.statistics import moments
from svtk.ivector.extractor import whiten_statistics
from svtk.vectors.covariances import covariances


def features(front_end: FrontEnd, audio: Audio, activity: np.ndarray) -> np.ndarray:
    """(T, D) speech frames. A front end that was trained with an energy detector keeps choosing its own."""
    return extract(audio.samples, audio.rate, front_end, activity=activity if front_end.uses_detector else None)


@dataclass(frozen=True, eq=False)
class _Summing(ABC):
    """A summary is a sum over a front end's frames, so summaries add up to that of their recordings together."""

    front_end: FrontEnd

    @property
    def rate(self) -> int:
        """The sample rate that the front end works at, in Hz."""
        return self.front_end.sample_rate

    def summarise(self, audio: Audio, activity: np.ndarray) -> np.ndarray:
        """The summary of the audio's speech frames."""
        return self.of_frames(features(self.front_end, audio, activity))

    @abstractmethod
    def of_frames(self, frames: np.ndarray) -> np.ndarray:
        """The summary of (T, D) features."""

    def scaled(self, summary: np.ndarray, weight: float) -> np.ndarray:
        """The summary if each frame counted `weight` times."""
        return summary * np.float32(weight)


@dataclass(frozen=True, eq=False)
class GmmAnalyser(_Summing):
    """Baum-Welch statistics. A summary is the UBM's log-likelihood, then the flat (M, D + 1) whitened statistics."""

    ubm: Gmm

    def of_frames(self, frames: np.ndarray) -> np.ndarray:
        """(T, D) features -> (1 + M (D + 1),)."""
        return self.summary(*moments(self.ubm, [frames], self.ubm.dim + 1)[:2])

    def summary(self, sums: np.ndarray, likelihood: float) -> np.ndarray:
        """From the frames' (M, D + 1) `whole_statistics`, and their log-likelihood."""
        return np.append(np.float32(likelihood), whiten_statistics(self.ubm, sums))

    def statistics(self, summaries: Sequence[np.ndarray]) -> np.ndarray:
        """N summaries -> (N, M, D + 1) whitened first-order sums, with the counts as the last column."""
        return np.asarray(summaries)[:, 1:].reshape(len(summaries), self.ubm.size, -1)

    def qualities(self, summaries: Sequence[np.ndarray]) -> np.ndarray:
        """One side's summaries -> its (3,) quality measures.

        They are the UBM's mean log-likelihood of a frame, the KL divergence of the components' shares of the frames
        from the UBM's weights, and the log of the mean squared offset from the UBM's means.
        """
        total = np.sum(summaries, axis=0)
        statistics = self.statistics([total])[0]
        first, counts = statistics[:, :-1], statistics[:, -1].astype(np.float64)
        shares = counts / counts.sum()
        divergence = shares @ np.log((shares + 1e-12) / self.ubm.weights)
        offset = (np.square(first).mean(1) / (counts + 1)).sum() / counts.sum()
        return np.array([total[0] / counts.sum(), divergence, np.log(offset + 1e-12)])


@dataclass(frozen=True, eq=False)
class CovarianceAnalyser(_Summing):
    """Second-order statistics. A summary is 0, then the flat (D, D + 1) statistics that `covariances` takes.

    The 0 gives it the layout of `GmmAnalyser`'s, so that training treats the two alike.
    """

    whitening: np.ndarray  # (D, D) symmetric: it turns the training frames' covariance into I

    def of_frames(self, frames: np.ndarray) -> np.ndarray:
        """(T, D) features, whose mean the front end has removed -> (1 + D (D + 1),)."""
        scatter = self.whitening @ (frames.T @ frames) @ self.whitening
        return np.append(0, np.column_stack([scatter, np.full(len(scatter), len(frames))])).astype(np.float32)

    def statistics(self, summaries: Sequence[np.ndarray]) -> np.ndarray:
        """N summaries -> (N, D, D + 1) whitened scatter matrices, with the frame count as the last column."""
        return np.asarray(summaries)[:, 1:].reshape(len(summaries), len(self.whitening), -1)

    def qualities(self, summaries: Sequence[np.ndarray]) -> np.ndarray:
        """One side's summaries -> (3,): the mean, deviation and minimum of its covariance's log eigenvalues."""
        logs = np.log(np.linalg.eigvalsh(covariances(self.statistics(summaries).sum(0))))
        return np.array([logs.mean(), logs.std(), logs[0]])
