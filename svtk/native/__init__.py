"""The compiled inner loops. The C files beside this one document each; callers check the shapes."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

import numpy as np

LANES = 8

library = np.ctypeslib.load_library("_kernels", os.path.dirname(__file__))


class _Array:
    """An argument type like np.ctypeslib.ndpointer, at a third of its cost for each call."""

    def __init__(self, dtype: type) -> None:
        self._dtype: np.dtype = np.dtype(dtype)

    def from_param(self, array: np.ndarray) -> ctypes.c_void_p:
        if array.dtype != self._dtype or not array.flags.c_contiguous:
            raise TypeError(f"expected a contiguous array of {self._dtype}")
        return ctypes.c_void_p(array.ctypes.data)


_TYPES: dict[str, Any] = {
    "F": _Array(np.float32),
    "D": _Array(np.float64),
    "I": _Array(np.int32),
    "n": ctypes.c_int64,
    "f": ctypes.c_float,
}


def _raise_if_out_of_memory(status: int) -> None:
    if status:
        raise MemoryError


def _bind(name: str, arguments: str, allocates: bool = False) -> Callable[..., None]:
    function = library[name]
    function.argtypes = [_TYPES[letter] for letter in arguments]
    function.restype = _raise_if_out_of_memory if allocates else None
    return function


def single(array: np.ndarray) -> np.ndarray:
    """The array as the kernels take it: contiguous float32."""
    return np.ascontiguousarray(array, dtype=np.float32)


cepstra = _bind("cepstra", "FnnnFfnIFFnIFnFFFF")
slope = _bind("slope", "FnnnF")
integrate = _bind("integrate", "Fnnf")
subtract_sliding_mean = _bind("subtract_sliding_mean", "FnnnDF")
warp = _bind("warp", "FnnnFF")
expand = _bind("expand", "FnnFF")
softmax = _bind("softmax", "FnnF")
accumulate = _bind("accumulate", "FFnnnDD", allocates=True)
top_components = _bind("top_components", "FnnnFIF")
adapted_likelihoods = _bind("adapted_likelihoods", "FnnnnIFFFFInD", allocates=True)
taylor_sums = _bind("taylor_sums", "FnnnnIFFFFInF", allocates=True)
lstm = _bind("lstm", "FnnFFF")
