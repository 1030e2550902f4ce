"""The fuzzy SVM as a classifier."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from svtk.errors import InputError
from svtk.svm.kernels import NAMES, Kernel, fit_kernel, squared_lengths
from svtk.svm.membership import Fuzziness
from svtk.svm.solvers import solve_fuzzy
from svtk.svm.training import check_vector_count

KernelFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


class FuzzySVC(ClassifierMixin, BaseEstimator):
    """An SVM that bounds each vector's multiplier by `C` times its membership, as `svtk train-fsvm` does.

    With two classes, the target is `classes_[1]`. With more, each class is a target against all the others. With
    `membership=None` and two classes, this is scikit-learn's `SVC`.

    Args:
        C: The cost of a margin error, for a vector whose membership is 1.
        kernel: "linear", "quadratic", "polynomial", "radial", "rbf", or a function from (A, W) and (B, W) vectors to
            (A, B) values. The polynomials are (gamma x.y + 1)^degree, and the last two are exp(-gamma |x - y|^2).
        gamma: A number or "scale", which mean what they do for `SVC`: the linear kernel ignores both. "background"
            scales every named kernel from the non-target vectors, and gives the scores of the stages. "radial" does
            that for "scale" too.
        degree: Of the polynomial kernel.
        width: The radial kernel's sigma, in median distances.
        membership: "psigmf", "sigmf", "gaussmf", "gauss2mf", "gbellmf", or None for memberships of 1. It is a function
            of a vector's distance from the nearest centre of its class, scaled to 0..1.
        parameters: Of that function; empty for its defaults.
        centres: Fuzzy c-means centres in a class.
        exponent: Fuzzy c-means' m.
        prune: Vectors with a lower membership are dropped.
        classes: Which vectors get memberships: "target", "background", "both" or "none".

    Attributes:
        memberships_: (K, N), for each of the K SVMs and each training vector.
        support_: (S,) the rows of the training vectors that any SVM uses, which are `support_vectors_`.
        dual_coef_: (K, S) alpha y.
        intercept_: (K,).
    """

    def __init__(
        self, C: float = 1.0, *, kernel: str | KernelFunction = "rbf", gamma: float | str = "scale", degree: int = 3,
        width: float = 1.0, membership: str | None = Fuzziness.function, parameters: Sequence[float] = (),
        centres: int = Fuzziness.centres, exponent: float = Fuzziness.exponent, prune: float = Fuzziness.prune,
        classes: str = Fuzziness.classes,
    ) -> None:  # fmt: skip
        self.C, self.kernel, self.gamma, self.degree, self.width = C, kernel, gamma, degree, width
        self.membership, self.parameters, self.classes = membership, parameters, classes
        self.centres, self.exponent, self.prune = centres, exponent, prune

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on (N, W) vectors. `sample_weight` multiplies the memberships, so it can bring your own."""
        vectors, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        check_vector_count(len(vectors))
        self.classes_, index = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("expected a target and other vectors, found one class")
        targets = index == (np.array([[1]]) if len(self.classes_) == 2 else np.arange(len(self.classes_))[:, None])
        gram = vectors @ vectors.T
        self.memberships_ = self._memberships(gram, targets, sample_weight)
        self.kernels_ = [self._fit_kernel(vectors, gram, target) for target in targets]
        solutions = [
            solve_fuzzy(values, np.where(target, 1.0, -1.0), self.C, memberships)
            for values, target, memberships in zip(
                self._kernel_values(vectors, vectors, gram), targets, self.memberships_, strict=True
            )
        ]
        coefficients, self.intercept_ = map(np.array, zip(*solutions, strict=True))
        self.support_ = np.flatnonzero(coefficients.any(0))
        self.support_vectors_, self.dual_coef_ = vectors[self.support_], coefficients[:, self.support_]
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """(L, W) vectors -> (L,) scores of the target, or with more than two classes (L, classes)."""
        check_is_fitted(self)
        vectors, support = validate_data(self, X, dtype=np.float64, reset=False), self.support_vectors_
        values = self._kernel_values(vectors, support, vectors @ support.T)
        scores = np.column_stack([own @ row for own, row in zip(values, self.dual_coef_, strict=True)])
        return scores[:, 0] + self.intercept_ if len(self.classes_) == 2 else scores + self.intercept_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(L, W) vectors -> (L,) the class with the highest score."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def _memberships(self, gram: np.ndarray, targets: np.ndarray, sample_weight: ArrayLike | None) -> np.ndarray:
        """(K, N) from the (N, N) dot products and a (K, N) mask of each SVM's targets."""
        memberships = np.ones(targets.shape)
        if self.membership is not None:
            settings = self.membership, tuple(self.parameters), self.centres, self.exponent, self.prune, self.classes
            memberships[:] = [Fuzziness(*settings).of_classes(gram, target) for target in targets]
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, ensure_non_negative=True, input_name="sample_weight")
            if weights.shape != (len(gram),):
                raise InputError(f"expected a weight for each of {len(gram)} vectors, found the shape {weights.shape}")
            memberships *= weights
        if not all((memberships * side).any(1).all() for side in (targets, ~targets)):
            raise InputError("expected a weight above zero in each class, found a class whose weights are all zero")
        return memberships

    def _fit_kernel(self, vectors: np.ndarray, gram: np.ndarray, target: np.ndarray) -> Kernel | None:
        """None for the user's own function."""
        if callable(self.kernel):
            return None
        if self.kernel not in NAMES:
            raise InputError(f"expected a function or a kernel among {', '.join(NAMES)}, found {self.kernel!r}")
        check_scalar(self.degree, "degree", Integral, min_val=1)
        if self.gamma == "background" or (self.gamma == "scale" and self.kernel == "radial"):
            return fit_kernel(self.kernel, gram[np.ix_(~target, ~target)], self.degree, self.width)
        if self.gamma == "scale":
            gamma = 1 / (vectors.shape[1] * vectors.var() or 1)
        else:
            gamma = check_scalar(self.gamma, "gamma", Real, min_val=0, include_boundaries="neither")
        return Kernel(self.kernel, 1.0 if self.kernel == "linear" else gamma, self.degree)

    def _kernel_values(self, left: np.ndarray, right: np.ndarray, products: np.ndarray) -> Iterator[np.ndarray]:
        """The (A, B) kernel values for each SVM in turn. SVMs that have the same kernel share one matrix."""
        for kernel, same in groupby(self.kernels_):
            if kernel:
                values = kernel.of_products(products, squared_lengths(left), squared_lengths(right))
            elif (values := np.asarray(self.kernel(left, right))).shape != products.shape:  # type: ignore[operator]
                raise InputError(f"expected the kernel to give the shape {products.shape}, found {values.shape}")
            yield from (values for _ in same)
