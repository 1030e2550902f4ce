"""The Taylor paper's system as a branch: an SVM for each order, taken at the claimed speaker's means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtk.gmm.adaptation import map_means, whole_statistics
from svtk.gmm.model import Gmm
from svtk.gmm.scoring import AdaptedModels
from svtk.svm.models import LinearSvms
from svtk.svm.training import BlockBackground, Settings, collect
from svtk.system.branches.frames import FrameAnalyser
from svtk.system.protocols import all_pairs
from svtk.vectors.supervectors import supervectors, unit_length
from svtk.vectors.taylor import UbmPass, order_sizes, orders_after, taylor_orders

BATCH_BYTES = 256 << 20  # of impostors' orders, for the models that are trained together


def voice(ubm: Gmm, means: np.ndarray) -> np.ndarray:
    """(M, D) MAP means -> the (M D,) unit supervector that tells an enrolment's sex."""
    return unit_length(supervectors(ubm, means))[0]


@dataclass(frozen=True, eq=False)
class Impostors:
    """The frames of C impostors. Their orders depend on the target, so no sums can stand in for them."""

    frames: np.ndarray  # (T, D), one impostor after another
    ends: np.ndarray  # (C,)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(np.split(self.frames, self.ends[:-1]))


@dataclass(frozen=True, eq=False)
class TaylorBranch:
    """The weighted mean of the orders' SVM scores.

    A model's row is its (M D) means, then the weights and the bias of that mean. A test's row is its number of frames,
    then the frames, since its orders are taken anew for each model. Past `test_frames` they are thinned evenly.
    """

    analyser: FrameAnalyser
    impostors: tuple[Impostors, ...]  # of each sex
    sex_weights: np.ndarray  # (M D + 1,): an enrolment gets the second group if [voice, 1] times this is positive
    weights: tuple[float, ...]  # of the orders from 0 up
    svm: Settings
    top_c: int
    model_relevance: float
    relevance: float  # of order 0
    test_frames: int

    @property
    def _ubm(self) -> Gmm:
        return self.analyser.ubms[0]

    @property
    def _sizes(self) -> list[int]:
        return order_sizes(self._ubm, range(len(self.weights)))

    @property
    def size(self) -> int:
        """The length of a row, which must have room for a model and for the longest test."""
        return 1 + max(self._ubm.means.size + sum(self._sizes), self.test_frames * self._ubm.dim)

    def _orders(self, points: AdaptedModels, frames: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return taylor_orders(points, frames, chosen, range(len(self.weights)), self.relevance)

    @cached_property
    def _passes(self) -> dict[int, list[UbmPass]]:
        """For each sex that has had a speaker, the part of its impostors' orders that is the same for every model."""
        return {}

    def _negatives(self, sex: int, points: AdaptedModels, chosen: np.ndarray) -> list[np.ndarray]:
        """For each impostor of this sex, the (len(chosen), sum of sizes) orders at the chosen models' means."""
        orders, impostors = range(len(self.weights)), self.impostors[sex]
        if sex not in self._passes:
            self._passes[sex] = [UbmPass(points, frames, orders, self.relevance).held() for frames in impostors]
        both = zip(self._passes[sex], impostors, strict=True)
        return [orders_after(shared, points, frames, chosen, orders) for shared, frames in both]

    def enroll(self, speakers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """Each of K speakers' (T, D) recordings -> (K, size) rows, each holding their means and SVMs.

        A speaker's SVMs are trained against the impostors of the sex that the speaker sounds like.
        """
        ubm, rows = self._ubm, np.zeros((len(speakers), self.size), np.float32)
        means = np.array([map_means(ubm, whole_statistics(ubm, own), self.model_relevance) for own in speakers])
        sexes = np.array([np.append(voice(ubm, own), 1) @ self.sex_weights > 0 for own in means])
        points = AdaptedModels(ubm, means, self.top_c)
        for sex, impostors in enumerate(self.impostors):
            numbers = np.flatnonzero(sexes == sex)
            step = max(1, BATCH_BYTES // (4 * len(impostors.ends) * sum(self._sizes)))
            for start in range(0, len(numbers), step):
                batch = numbers[start : start + step]
                negatives = self._negatives(sex, points, batch)
                for place, number in enumerate(batch):
                    positive = self._orders(points, np.concatenate(speakers[number]), batch[place : place + 1])
                    row = np.append(means[number], self._train(positive, np.array([own[place] for own in negatives])))
                    rows[number, : len(row)] = row
        return rows

    def _train(self, positive: np.ndarray, negatives: np.ndarray) -> np.ndarray:
        """The weights of all orders' dimensions, then the bias. The SVMs are linear, so their fusion is too."""
        background = BlockBackground(negatives, np.cumsum([0, *self._sizes]).tolist(), self.svm)
        svms, shares = collect([("", background.train(positive))]), np.array(self.weights) / sum(self.weights)
        assert isinstance(svms, LinearSvms)
        return np.append(svms.weights[0] * shares.repeat(self._sizes), svms.biases[0] @ shares)

    def prepare(self, tests: Sequence[np.ndarray]) -> np.ndarray:
        """L tests' (T, D) frames -> (L, size) rows: the number of frames kept, then those frames."""
        rows = np.zeros((len(tests), self.size), np.float32)
        for row, frames in zip(rows, tests, strict=True):
            count = min(len(frames), self.test_frames)
            row[: 1 + count * frames.shape[1]] = np.append(count, frames[np.arange(count) * len(frames) // count])
        return rows

    def score_pairs(self, models: np.ndarray, tests: np.ndarray, pairs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """The (N,) fused SVM scores of N pairs, given as (N,) rows of models and (N,) rows of tests."""
        ubm, scores = self._ubm, np.empty(len(pairs[0]))
        means, weights, biases = np.split(models, np.cumsum([ubm.means.size, sum(self._sizes)]), axis=1)
        points = AdaptedModels(ubm, means.reshape(-1, *ubm.means.shape), self.top_c)
        for test in np.unique(pairs[1]):
            chosen = pairs[0][own := pairs[1] == test]
            frames = tests[test, 1 : 1 + int(tests[test, 0]) * ubm.dim].reshape(-1, ubm.dim)
            products = np.einsum("kn,kn->k", weights[chosen], self._orders(points, frames, chosen), dtype=np.float64)
            scores[own] = products + biases[chosen, 0]
        return scores

    def score(self, models: np.ndarray, tests: np.ndarray) -> np.ndarray:
        """K models' rows and L tests' rows -> (K, L) fused SVM scores."""
        return all_pairs(self, models, tests)
