"""Trained SVMs, one for each target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from svtk.errors import InputError
from svtk.svm.kernels import Kernel, squared_lengths

Test = tuple[np.ndarray, np.ndarray]  # a test's (P, N) parts, and the numbers of the models to score it against


def _as_rows(vectors: np.ndarray, dim: int) -> np.ndarray:
    if vectors.shape[-1] != dim:
        raise InputError(f"expected vectors of the models' {dim} dimensions, found {vectors.shape[-1]}")
    return vectors.reshape(-1, dim)


@dataclass(frozen=True, eq=False)
class LinearSvms:
    """K models kept as (w, b). The N dimensions fall into B blocks, such as Taylor orders, each with its own SVM."""

    keys: list[str]
    weights: np.ndarray  # (K, N)
    biases: np.ndarray  # (K, B)
    edges: np.ndarray  # (B + 1,) where the blocks start and end
    support_counts: np.ndarray  # (K, B)

    def __post_init__(self) -> None:
        shapes = (len(self.keys), *self.edges[-1:]), (len(self.keys), len(self.edges) - 1)
        if (self.weights.shape, self.biases.shape) != shapes:
            raise InputError("the models' arrays do not fit one another")

    def score(self, vectors: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """(P, N) parts of one test -> (len(chosen), B) mean scores."""
        parts = _as_rows(vectors, self.weights.shape[1])
        mean = parts[0] if len(parts) == 1 else parts.mean(0, dtype=np.float64).astype(parts.dtype)
        scores = self.biases[chosen].astype(np.float64)
        # A view saves copying the weights, and one product for each model keeps a score from showing its neighbours.
        weights = self.weights[chosen[0], None] if len(chosen) == 1 else self.weights[chosen]
        for block, (start, end) in enumerate(pairwise(self.edges.tolist())):
            scores[:, block] += np.vecdot(weights[:, start:end], mean[start:end])
        return scores

    def score_many(self, tests: Sequence[Test]) -> list[np.ndarray]:
        """The `score` of each test."""
        return [self.score(*test) for test in tests]


@dataclass(frozen=True, eq=False)
class KernelSvms:
    """K models over one pool of support vectors. Model k uses indices[starts[k]:starts[k + 1]] of the pool."""

    keys: list[str]
    kernel: Kernel
    pool: np.ndarray  # (S, N)
    starts: np.ndarray  # (K + 1,)
    indices: np.ndarray
    coefficients: np.ndarray  # alpha y, beside indices
    biases: np.ndarray  # (K, 1)

    def __post_init__(self) -> None:
        fits = self.pool.ndim == 2 and self.indices.shape == self.coefficients.shape == tuple(self.starts[-1:])
        fits = fits and len(self.starts) - 1 == len(self.keys) == len(self.biases)
        if not fits or self.indices.max(initial=-1) >= len(self.pool):
            raise InputError("the models' arrays do not fit one another")

    @property
    def support_counts(self) -> np.ndarray:
        """(K, 1) how many support vectors each model has."""
        return np.diff(self.starts)[:, None]

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.pool, self.pool, dtype=np.float64)

    def score(self, vectors: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """(P, N) parts of one test -> (len(chosen), 1) mean scores."""
        return self.score_many([(vectors, chosen)])[0]

    def _terms(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each support vector of each chosen model: the model's place in `chosen`, and its own in `indices`."""
        counts = self.starts[chosen + 1] - self.starts[chosen]
        owners = np.arange(len(chosen)).repeat(counts)
        return owners, np.arange(len(owners)) + (self.starts[chosen + 1] - np.cumsum(counts))[owners]

    def score_many(self, tests: Sequence[Test]) -> list[np.ndarray]:
        """The `score` of each test, up to rounding. Those that need much of the pool share one pass over it."""
        parts = [_as_rows(vectors, self.pool.shape[1]) for vectors, _ in tests]
        if (half := len(tests) // 2) and sum(map(len, parts)) > self.pool.shape[1]:  # products would outgrow the pool
            return self.score_many(tests[:half]) + self.score_many(tests[half:])
        terms = [self._terms(chosen) for _, chosen in tests]
        used = [np.flatnonzero(np.bincount(self.indices[places])) for _, places in terms]
        sharing = [number for number, rows in enumerate(used) if 4 * len(rows) > len(self.pool)]
        shared = {}
        if sharing:
            together = np.concatenate([parts[number] for number in sharing], dtype=np.float32) @ self.pool.T
            ends = np.cumsum([len(parts[number]) for number in sharing])
            shared = dict(zip(sharing, np.split(together, ends[:-1]), strict=True))
        scores, values = [], np.empty(len(self.pool))
        for number, (own, (owners, places), rows) in enumerate(zip(parts, terms, used, strict=True)):
            products = shared[number].take(rows, 1) if number in shared else own.astype(np.float32) @ self.pool[rows].T
            lengths = squared_lengths(own.astype(np.float64)), self._lengths[rows]
            values[rows] = self.kernel.of_products(products.astype(np.float64), *lengths).mean(0)
            biases = self.biases[tests[number][1]]
            sums = np.bincount(owners, self.coefficients[places] * values[self.indices[places]], len(biases))
            scores.append(biases + sums[:, None])
        return scores


Svms = LinearSvms | KernelSvms


class SupportPool:
    """Collects kernel models, and keeps a support vector that several of them share only once."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._rows: dict[bytes, int] = {}
        self._models: list[tuple[str, list[int], np.ndarray, float]] = []

    def add(self, key: str, kernel: Kernel, support: np.ndarray, coefficients: np.ndarray, bias: float) -> None:
        """Add a model with (S, N) support vectors and their (S,) coefficients alpha y."""
        ours = self._kernel
        if (kernel.name, kernel.degree) != (ours.name, ours.degree) or abs(kernel.gamma / ours.gamma - 1) > 1e-9:
            raise InputError(f"expected models with one kernel and one background, found {ours} and {kernel}")
        indices = [self._rows.setdefault(row.tobytes(), len(self._rows)) for row in support.astype(np.float32)]
        self._models.append((key, indices, coefficients, bias))

    def finish(self) -> KernelSvms:
        """The models that were added, in that order."""
        keys, indices, coefficients, biases = zip(*self._models, strict=True)
        pool = np.frombuffer(b"".join(self._rows), np.float32).reshape(len(self._rows), -1)
        starts = np.cumsum([0, *map(len, indices)])
        flat = np.concatenate(indices), np.concatenate(coefficients)
        return KernelSvms(list(keys), self._kernel, pool, starts, *flat, np.array(biases)[:, None])


def concatenate(shards: Sequence[Svms]) -> Svms:
    """The models of all the shards, which must share one kernel and dimension."""
    if len(shards) == 1:
        return shards[0]
    linear = [shard for shard in shards if isinstance(shard, LinearSvms)]
    others = [shard for shard in shards if isinstance(shard, KernelSvms)]
    if not others and len({tuple(shard.edges) for shard in linear}) == 1:
        weights, biases, counts = (
            np.concatenate([getattr(shard, name) for shard in linear])
            for name in ("weights", "biases", "support_counts")
        )
        return LinearSvms([key for shard in linear for key in shard.keys], weights, biases, linear[0].edges, counts)
    if linear or len({shard.pool.shape[1] for shard in others}) > 1:
        raise InputError("expected models with one kernel and one dimension, found several")
    pool = SupportPool(others[0].kernel)
    for shard in others:
        for key, (start, end), bias in zip(shard.keys, pairwise(shard.starts), shard.biases[:, 0], strict=True):
            pool.add(key, shard.kernel, shard.pool[shard.indices[start:end]], shard.coefficients[start:end], bias)
    return pool.finish()
