"""The fuzzy-SVM paper's system as a branch: a kernel SVM on the supervectors of an utterance's parts, after FLDA."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtk.gmm.adaptation import Partition, part_means
from svtk.gmm.model import Gmm
from svtk.gmm.statistics import accumulate
from svtk.svm.kernels import Kernel, squared_lengths
from svtk.svm.training import Background, Settings
from svtk.system.branches.frames import FrameAnalyser
from svtk.system.protocols import all_pairs
from svtk.vectors.projections import Projection
from svtk.vectors.supervectors import supervectors, unit_length

SAME_CLASS = 1e-3  # the relative distance between class means that rounding explains


@dataclass(frozen=True, eq=False)
class Space:
    """One sex's UBM, its FLDA from W = M D dimensions to R, and its N background vectors."""

    ubm: Gmm
    flda: Projection
    classes: np.ndarray  # (C, R) the means of the targets that the FLDA was fitted on
    background: np.ndarray  # (N, R)
    unprojected: np.ndarray  # (N, W) the background less the FLDA's mean

    def was_fitted_on(self, mean: np.ndarray) -> bool:
        """Whether the enrolment with this (W,) class mean is one of the FLDA's targets."""
        own = self.flda.apply(mean)
        return bool(np.linalg.norm(self.classes - own, axis=1).min() < SAME_CLASS * np.linalg.norm(own))

    @cached_property
    def _inverse_gram(self) -> np.ndarray:
        return np.linalg.inv((self.flda.basis @ self.flda.basis.T).astype(np.float64)).astype(np.float32)

    def own_direction(self, mean: np.ndarray) -> np.ndarray:
        """(W,): the unit direction of what the FLDA drops of a class mean. One more class would have added it."""
        return unit_length(mean - self.flda.mean - self.flda.apply(mean) @ self._inverse_gram @ self.flda.basis)


def _extended(coordinates: np.ndarray, own: np.ndarray) -> np.ndarray:
    """(P, R) coordinates and their (P,) values along a speaker's own direction -> (P, R + 1) unit vectors."""
    return unit_length(np.column_stack([coordinates, own]))


@dataclass(frozen=True, eq=False)
class PartitionBranch:
    """The mean score of a test's parts in an SVM, plain or fuzzy, of the enrolment's parts against the background's.

    FLDA keeps the directions of the speakers that it was fitted on, and loses most of anyone else. So a new speaker's
    SVM gets one more dimension, `Space.own_direction`. For the FLDA's own targets that dimension is zero.
    """

    analyser: FrameAnalyser
    spaces: tuple[Space, ...]
    class_parts: Partition
    target_parts: Partition
    test_parts: Partition
    relevance: float
    svm: Settings

    def _model_type(self, space: Space) -> np.dtype:
        """The start of a model's row. Coefficients, and values along `direction`, are the positives' first."""
        (rank, width), count = space.flda.basis.shape, self.target_parts.count
        every = count + len(space.background)
        shapes = {"space": (), "gamma": (), "bias": (), "direction": (width,), "positives": (count, rank)}
        shapes |= {"along": (every,), "coefficients": (every,)}
        return np.dtype([(name, np.float32, shape) for name, shape in shapes.items()])

    @cached_property
    def _test_type(self) -> np.dtype:
        """The start of a test's row: in each space, its parts after FLDA, and their mean before it."""
        fields: list[tuple[str, type, tuple[int, ...]]] = []
        for number, space in enumerate(self.spaces):
            rank, width = space.flda.basis.shape
            fields.append((f"parts{number}", np.float32, (self.test_parts.count, rank)))
            fields.append((f"mean{number}", np.float32, (width,)))
        return np.dtype(fields)

    @property
    def size(self) -> int:
        """The length of a row, which must have room for a model and for a test."""
        return max(kind.itemsize for kind in (self._test_type, *map(self._model_type, self.spaces))) // 4

    def _parts(self, space: Space, recordings: Sequence[np.ndarray], partition: Partition) -> np.ndarray:
        return unit_length(supervectors(space.ubm, part_means(space.ubm, recordings, partition, self.relevance)))

    def _place(self, recordings: Sequence[np.ndarray]) -> tuple[int, np.ndarray]:
        """The space whose FLDA was fitted on this enrolment, or else whose UBM fits best; and its own direction."""
        means = [self._parts(space, recordings, self.class_parts).mean(0) for space in self.spaces]
        for number, (space, mean) in enumerate(zip(self.spaces, means, strict=True)):
            if space.was_fitted_on(mean):
                return number, np.zeros_like(mean)
        number = int(np.argmax([accumulate(space.ubm, recordings).log_likelihood for space in self.spaces]))
        return number, self.spaces[number].own_direction(means[number])

    def enroll(self, speakers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """Each of K speakers' (T, D) recordings -> (K, size) rows, each holding that speaker's trained SVM."""
        rows = np.zeros((len(speakers), self.size), np.float32)
        for row, recordings in zip(rows, speakers, strict=True):
            number, direction = self._place(recordings)
            space = self.spaces[number]
            model, parts = _record(row, self._model_type(space)), self._parts(space, recordings, self.target_parts)
            model["space"], model["direction"], model["positives"] = number, direction, space.flda.apply(parts)
            model["along"] = np.append((parts - space.flda.mean) @ direction, space.unprojected @ direction)
            positives, negatives = np.split(_training_vectors(space, model), [len(parts)])
            machine = Background(negatives, self.svm).train(positives)
            model["gamma"], model["bias"] = machine.kernel.gamma, machine.bias
            model["coefficients"][machine.used] = machine.coefficients
        return rows

    def prepare(self, tests: Sequence[np.ndarray]) -> np.ndarray:
        """L tests' (T, D) frames -> (L, size) rows, each holding the test's parts in both sexes' spaces."""
        rows = np.zeros((len(tests), self.size), np.float32)
        for row, frames in zip(rows, tests, strict=True):
            test = _record(row, self._test_type)
            for number, space in enumerate(self.spaces):
                parts = self._parts(space, [frames], self.test_parts)
                test[f"parts{number}"], test[f"mean{number}"] = space.flda.apply(parts), parts.mean(0) - space.flda.mean
        return rows

    def score_pairs(self, models: np.ndarray, tests: np.ndarray, pairs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """The (N,) SVM scores of N pairs, given as (N,) rows of models and (N,) rows of tests.

        All of a test's parts take their mean's value along the model's own direction, which keeps rows short.
        """
        scores = np.empty(len(pairs[0]))
        for row in np.unique(pairs[0]):
            space = self.spaces[number := int(models[row, 0])]
            model, trials = _record(models[row], self._model_type(space)), np.flatnonzero(pairs[0] == row)
            used = np.flatnonzero(model["coefficients"])
            support = _training_vectors(space, model)[used].astype(np.float64)
            records = [_record(tests[test], self._test_type) for test in pairs[1][trials]]
            along = np.repeat([own[f"mean{number}"] @ model["direction"] for own in records], self.test_parts.count)
            parts = _extended(np.concatenate([own[f"parts{number}"] for own in records]), along).astype(np.float64)
            kernel = Kernel(self.svm.kernel, float(model["gamma"]), self.svm.degree)
            values = kernel.of_products(parts @ support.T, squared_lengths(parts), squared_lengths(support))
            scores[trials] = (values @ model["coefficients"][used]).reshape(len(trials), -1).mean(1) + model["bias"]
        return scores

    def score(self, models: np.ndarray, tests: np.ndarray) -> np.ndarray:
        """K models' rows and L tests' rows -> (K, L) SVM scores, each the mean over the test's parts."""
        return all_pairs(self, models, tests)


def _record(row: np.ndarray, kind: np.dtype) -> np.void:
    """The start of a float32 row as named fields, in the row's own memory."""
    return row[: kind.itemsize // 4].view(kind)[0]


def _training_vectors(space: Space, model: np.void) -> np.ndarray:
    return _extended(np.vstack([model["positives"], space.background]), model["along"])
