"""One target's SVM against a shared background."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from svtk.errors import InputError
from svtk.svm.kernels import Kernel, fit_kernel
from svtk.svm.membership import Fuzziness
from svtk.svm.models import LinearSvms, SupportPool, Svms
from svtk.svm.solvers import solve, solve_fuzzy

MAX_VECTORS = 20000  # in one SVM; its kernel matrix grows with their square


@dataclass(frozen=True)
class Settings:
    """The options of `svtk train-svm`. `cost` is C; see `fit_kernel` for the scale of each kernel."""

    kernel: str = "linear"
    degree: int = 3
    width: float = 1.0
    cost: float = 10.0
    standardise: bool = False  # divide each dimension by its deviation over one SVM's training vectors
    variance_floor: float = 1e-3  # for that, as a share of the median variance
    fuzziness: Fuzziness | None = None

    def __post_init__(self) -> None:
        if self.standardise and self.kernel != "linear":
            raise InputError(f"standardised vectors need the linear kernel, found {self.kernel}")


class Machine(NamedTuple):
    """One trained SVM: f(x) = sum_i coefficients[i] k(support[i], x) + bias."""

    kernel: Kernel
    support: np.ndarray  # (S, N)
    coefficients: np.ndarray  # (S,)
    bias: float
    memberships: np.ndarray  # of the positives, then of the impostors
    used: np.ndarray  # beside the memberships: which vectors are the support

    def weights(self) -> np.ndarray:
        """(N,) w, such that a linear machine is f(x) = w.x + bias."""
        return self.kernel.gamma * self.coefficients @ self.support


def check_vector_count(count: int) -> None:
    """Refuse an SVM whose kernel matrix would be too large."""
    if count > MAX_VECTORS:
        raise InputError(f"expected at most {MAX_VECTORS} training vectors, found {count}")


class Background:
    """(N, dimensions) impostor vectors, whose kernel matrix is computed once for all targets."""

    def __init__(self, vectors: np.ndarray, settings: Settings) -> None:
        check_vector_count(len(vectors))
        # Standardising makes a copy of its own for each SVM.
        self.vectors = np.asarray(vectors, None if settings.standardise else np.float64)
        self.settings = settings

    @cached_property
    def _gram(self) -> np.ndarray:
        return self.vectors @ self.vectors.T

    @cached_property
    def _kernel(self) -> Kernel:
        return fit_kernel(self.settings.kernel, self._gram, self.settings.degree, self.settings.width)

    @cached_property
    def _values(self) -> np.ndarray:
        return _bounded(self._kernel.of_products(self._gram, np.diag(self._gram), np.diag(self._gram)))

    def train(self, positives: np.ndarray, rows: np.ndarray | None = None) -> Machine:
        """Train one SVM of (P, dimensions) target vectors against these `rows` of the background, or all."""
        if positives.shape[1] != self.vectors.shape[1]:
            raise InputError(
                f"expected the background's {self.vectors.shape[1]} dimensions, found {positives.shape[1]}"
            )
        check_vector_count(len(positives) + len(self.vectors if rows is None else rows))
        if self.settings.standardise:
            return _train_standardised(positives, self.vectors if rows is None else self.vectors[rows], self.settings)
        positives, count = positives.astype(np.float64), len(positives)
        # The impostors' kernel values are the same for every target, so only the positives' are new.
        own, others = positives @ positives.T, self._gram if rows is None else self._gram[np.ix_(rows, rows)]
        across = (positives @ self.vectors.T)[:, slice(None) if rows is None else rows]
        values = np.empty((count + len(others),) * 2)
        lengths = np.append(np.diag(own), np.diag(others))
        values[:count] = _bounded(self._kernel.of_products(np.hstack([own, across]), lengths[:count], lengths))
        values[count:, :count] = values[:count, count:].T
        values[count:, count:] = self._values if rows is None else self._values[np.ix_(rows, rows)]
        coefficients, bias, memberships = _solve(values, own, others, self.settings)
        used = coefficients != 0
        impostors = np.flatnonzero(used[count:]) if rows is None else rows[used[count:]]
        support = np.vstack([positives[used[:count]], self.vectors[impostors]])
        return Machine(self._kernel, support, coefficients[used], bias, memberships, used)


def _bounded(values: np.ndarray) -> np.ndarray:
    if not (values.max() < 1e30 and values.min() > -1e30):
        raise InputError("expected a target on the background's scale, found kernel values that overflow")
    return values


def _solve(
    values: np.ndarray, own: np.ndarray, others: np.ndarray, settings: Settings
) -> tuple[np.ndarray, float, np.ndarray]:
    """The coefficients, bias and memberships, from the kernel `values` of the positives and then the impostors.

    `own` and `others` are the dot products within each of those classes.
    """
    labels = np.repeat([1.0, -1.0], [len(own), len(others)])
    if (fuzziness := settings.fuzziness) is None:
        return *solve(values, labels, settings.cost), np.ones(len(values))
    memberships = np.append(fuzziness.of_role("target", own), fuzziness.of_role("background", others))
    return *solve_fuzzy(values, labels, settings.cost, memberships), memberships


def _train_standardised(positives: np.ndarray, impostors: np.ndarray, settings: Settings) -> Machine:
    """The Taylor paper's kernel x' G^-1 y, with G the diagonal covariance of this SVM's training vectors.

    The products are in float32, which is all that LIBSVM keeps of them. The machine's one support vector is its w.
    """
    # It is changed in place, since copies cost more than the solver. Differences from one of the vectors lose no digits
    # to a large mean, and are exactly 0 in a dimension that never varies.
    scaled, origin = np.empty((len(positives) + len(impostors), positives.shape[1]), np.float32), impostors[0]
    np.subtract(positives, origin, out=scaled[: len(positives)])
    np.subtract(impostors, origin, out=scaled[len(positives) :])
    offset = np.full(len(scaled), 1 / len(scaled), np.float32) @ scaled
    scaled -= offset
    mean = origin.astype(np.float64) + offset
    variances = np.einsum("ij,ij->j", scaled, scaled).astype(np.float64) / len(scaled)
    if not np.isfinite(variances).all():
        raise InputError("expected vectors that can be standardised, found values whose squares overflow")
    varying = variances > 1e-14 * mean**2
    if not varying.any():
        raise InputError("expected a target that differs from its impostors, found them all equal")
    # A dimension that never varied in training says nothing, however a test differs in it.
    floored = np.maximum(variances, settings.variance_floor * np.median(variances[varying]))
    scaled *= (scales := (varying / np.sqrt(floored)).astype(np.float32))
    gram = (scaled @ scaled.T).astype(np.float64)
    kernel, count = fit_kernel("linear", gram), len(positives)
    coefficients, bias, memberships = _solve(kernel.gamma * gram, gram[:count, :count], gram[count:, count:], settings)
    direction = (coefficients.astype(np.float32) @ scaled).astype(np.float64) * scales
    bias -= kernel.gamma * direction @ mean
    return Machine(kernel, direction[None], np.ones(1), bias, memberships, coefficients != 0)


class BlockBackground:
    """A background whose dimensions fall into blocks, each of which gets its own SVM."""

    def __init__(self, vectors: np.ndarray, edges: Sequence[int], settings: Settings) -> None:
        if len(edges) > 2 and settings.kernel != "linear":
            raise InputError(f"several Taylor orders at once need the linear kernel, found {settings.kernel}")
        self._spans = [slice(start, end) for start, end in pairwise([0, *edges[1:-1], None])]
        self._blocks = [Background(vectors[:, span], settings) for span in self._spans]

    def train(self, positives: np.ndarray, rows: np.ndarray | None = None) -> list[Machine]:
        """One machine for each block, of (P, dimensions) positives against the given rows, or all."""
        return [block.train(positives[:, span], rows) for block, span in zip(self._blocks, self._spans, strict=True)]


class Collector:
    """Gathers each target's machines, one for each block. Linear ones are reduced to (w, b) as they arrive."""

    def __init__(self) -> None:
        self._pool: SupportPool | None = None
        self._linear: list[tuple[str, np.ndarray, list[float], list[int]]] = []
        self._sizes: list[int] = []

    def add(self, key: str, machines: list[Machine]) -> None:
        """Add one target."""
        if machines[0].kernel.name == "linear":
            weights = np.concatenate([machine.weights() for machine in machines], dtype=np.float32)
            self._linear.append((key, weights, [m.bias for m in machines], [m.used.sum() for m in machines]))
            self._sizes = [machine.support.shape[1] for machine in machines]
        else:
            (machine,) = machines
            self._pool = self._pool or SupportPool(machine.kernel)
            self._pool.add(key, machine.kernel, machine.support, machine.coefficients, machine.bias)

    def finish(self) -> Svms:
        """The targets' SVMs, in the order in which they came."""
        if self._pool:
            return self._pool.finish()
        keys, rows, biases, counts = zip(*self._linear, strict=True)
        return LinearSvms(list(keys), np.array(rows), np.array(biases), np.cumsum([0, *self._sizes]), np.array(counts))


def collect(trained: Iterable[tuple[str, list[Machine]]]) -> Svms:
    """The SVMs of these targets, each given with its machines."""
    collector = Collector()
    for key, machines in trained:
        collector.add(key, machines)
    return collector.finish()
