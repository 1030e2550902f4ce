"""Kernels, with inputs scaled so that each works under its defaults."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from svtk.errors import InputError

NAMES = ("linear", "quadratic", "polynomial", "radial", "rbf")


def squared_lengths(vectors: np.ndarray) -> np.ndarray:
    """(N, W) vectors -> their (N,) squared Euclidean lengths."""
    return np.einsum("ij,ij->i", vectors, vectors)


@dataclass(frozen=True)
class Kernel:
    """linear: g x.y; quadratic and polynomial: (g x.y + 1)^degree; radial and rbf: exp(-g |x - y|^2)."""

    name: str
    gamma: float
    degree: int = 3

    def of_products(self, products: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """(A, B) kernel values from (A, B) dot products and the (A,) and (B,) squared lengths."""
        if self.name == "linear":
            return self.gamma * products
        if self.name in ("radial", "rbf"):
            exponents = 2 * self.gamma * products  # changed in place, since new arrays cost as much as exp does
            exponents -= self.gamma * left[:, None]
            exponents -= self.gamma * right
            return np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)
        # NumPy's power takes many times as long, where the processor lacks AVX-512.
        return reduce(np.multiply, [self.gamma * products + 1] * (2 if self.name == "quadratic" else self.degree))


def fit_kernel(name: str, gram: np.ndarray, degree: int = 3, width: float = 1.0) -> Kernel:
    """Set g from the background's (N, N) dot products alone, so that no model depends on another target.

    Dot-product kernels scale the background to a mean squared length of 1. `radial` has g = 1 / (2 sigma^2), where
    sigma is `width` times the median distance. `rbf` is LIBSVM's default, 1 / dimensions, on inputs scaled to a mean
    variance of 1.
    """
    lengths = np.diag(gram)
    if name == "radial":
        some = slice(None, None, len(gram) // 2000 + 1)
        distances = (lengths[some, None] + lengths[some] - 2 * gram[some, some])[
            ~np.tri(len(lengths[some]), dtype=bool)
        ]
        spread = 2 * width**2 * np.median(distances) if len(distances) else 0.0
    elif name == "rbf":
        spread = lengths.mean() - gram.mean()
    else:
        spread = lengths.mean()
    if not spread > 1e-12 * lengths.mean():
        raise InputError(f"cannot scale the {name} kernel: expected background vectors that differ, found them equal")
    return Kernel(name, float(1 / spread), degree)
