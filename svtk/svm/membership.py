"""Fuzzy memberships: how much each training vector belongs to its class."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svtk.errors import InputError


def gaussmf(d: np.ndarray, s: float, c: float) -> np.ndarray:
    """Distances d -> memberships exp(-(d - c)^2 / (2 s^2)): a Gaussian of width s about c."""
    return np.exp(-((d - c) ** 2) / (2 * s**2))


def gbellmf(d: np.ndarray, a: float, b: float, c: float) -> np.ndarray:
    """Distances d -> memberships 1 / (1 + |(d - c) / a|^(2 b)): a bell of half-width a about c."""
    return 1 / (1 + np.abs((d - c) / a) ** (2 * b))


def gauss2mf(d: np.ndarray, s1: float, c1: float, s2: float, c2: float) -> np.ndarray:
    """Distances d -> memberships that are 1 from c1 to c2, with Gaussian flanks of widths s1 and s2."""
    return gaussmf(np.minimum(d, c1), s1, c1) * gaussmf(np.maximum(d, c2), s2, c2)


def sigmf(d: np.ndarray, a: float, c: float) -> np.ndarray:
    """Distances d -> memberships 1 / (1 + exp(-a (d - c))), which fall with d if the slope a is negative."""
    return np.exp(-np.logaddexp(0, -a * (d - c)))


def psigmf(d: np.ndarray, a1: float, c1: float, a2: float, c2: float) -> np.ndarray:
    """Distances d -> memberships sigmf(d, a1, c1) sigmf(d, a2, c2), the product of two sigmoids."""
    return sigmf(d, a1, c1) * sigmf(d, a2, c2)


FUNCTIONS: dict[str, tuple[Callable[..., np.ndarray], tuple[float, ...]]] = {
    "gaussmf": (gaussmf, (0.3, 0.0)),
    "gbellmf": (gbellmf, (0.4, 4.0, 0.0)),
    "gauss2mf": (gauss2mf, (0.1, 0.0, 0.15, 0.3)),
    "psigmf": (psigmf, (20.0, -0.2, -15.0, 0.5)),
    "sigmf": (sigmf, (-6.0, 0.5)),
}
CLASSES = "target", "background", "both", "none"


def centre_distances(gram: np.ndarray, centres: int, exponent: float = 2.0) -> np.ndarray:
    """(N, N) dot products -> (N,) distance to the nearest fuzzy c-means centre. One centre is the mean.

    A centre is kept as weights over the vectors, so the cost does not depend on their dimension. In high
    dimensions the centres of one cloud merge into its mean unless the exponent is close to 1.
    """
    lengths = np.diag(gram)

    def squared_distances(weights: np.ndarray) -> np.ndarray:
        weights = weights / weights.sum(0)
        products = gram @ weights
        return np.maximum(lengths[:, None] - 2 * products + (weights * products).sum(0), 0)

    squared = squared_distances(np.ones((len(gram), 1)))
    if centres > 1 and squared.max() > 0:
        # Start from the most central vector and then the farthest from those chosen: no seed is needed.
        chosen = [int(squared.argmin())]
        while len(chosen) < min(centres, len(gram)):
            chosen.append(int(squared_distances(np.eye(len(gram))[:, chosen]).min(1).argmax()))
        tiny, squared = 1e-9 * squared.max(), squared_distances(np.eye(len(gram))[:, chosen])
        for _ in range(300):
            closeness = ((squared.min(1, keepdims=True) + tiny) / (squared + tiny)) ** (1 / (exponent - 1))
            shares = closeness / closeness.sum(1, keepdims=True)
            previous, squared = squared, squared_distances(shares**exponent + 1e-100)
            if np.abs(squared - previous).max() < 1e3 * tiny:
                break
    return np.sqrt(squared.min(1))


@dataclass(frozen=True)
class Fuzziness:
    """How a vector's distance from its class's nearest centre, scaled to 0..1, becomes its membership."""

    function: str = "psigmf"
    parameters: tuple[float, ...] = ()  # empty for the function's defaults
    centres: int = 1
    exponent: float = 2.0  # of fuzzy c-means
    prune: float = 0.05  # memberships below this become 0
    classes: str = "target"  # which are weighted: one of CLASSES

    def __post_init__(self) -> None:
        for name, value, known in (("membership", self.function, FUNCTIONS), ("classes", self.classes, CLASSES)):
            if value not in known:
                raise InputError(f"expected {name} among {', '.join(known)}, found {value!r}")
        if self.centres < 1 or self.exponent <= 1:
            raise InputError(f"expected centres >= 1 and an exponent > 1, found {self.centres} and {self.exponent}")
        expected = len(FUNCTIONS[self.function][1])
        if len(self.parameters) not in (0, expected):
            raise InputError(f"expected {expected} parameters for {self.function}, found {len(self.parameters)}")

    def of_classes(self, gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(N, N) dot products and the (N,) mask of the targets -> (N,) memberships, which are 1 outside `classes`."""
        memberships = np.ones(len(gram))
        for name, members in (("target", targets), ("background", ~targets)):
            memberships[members] = self.of_role(name, gram[np.ix_(members, members)])
        return memberships

    def of_role(self, name: str, gram: np.ndarray) -> np.ndarray:
        """(N, N) dot products within the class "target" or "background" -> (N,) memberships, 1 outside `classes`."""
        return self.of_class(gram) if self.classes in (name, "both") else np.ones(len(gram))

    def of_class(self, gram: np.ndarray) -> np.ndarray:
        """(N, N) dot products within one class -> (N,) memberships from 0 to 1."""
        distances = centre_distances(gram, self.centres, self.exponent)
        # In high dimensions the distances bunch, so they are stretched to 0..1; a spread of mere rounding is not.
        spread = np.ptp(distances)
        if spread <= 1e-5 * np.sqrt(np.diag(gram).max()):
            return np.ones(len(gram))
        function, defaults = FUNCTIONS[self.function]
        parameters = np.array(self.parameters or defaults)
        with np.errstate(all="ignore"):
            memberships = function((distances - distances.min()) / spread, *parameters)
        if not np.isfinite(memberships).all() or memberships.max() < max(self.prune, 1e-12):
            raise InputError(f"{self.function} with the parameters {parameters.tolist()} leaves no vector in a class")
        return np.where(memberships < self.prune, 0, memberships)
