"""The compiled inner loops. The C files beside this one document each; callers check the shapes."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

import numpy as np

LANES = 8

_library = np.ctypeslib.load_library("_kernels", os.path.dirname(__file__))
_TYPES: dict[str, Any] = {
    "F": np.ctypeslib.ndpointer(np.float32, flags="C"),
    "D": np.ctypeslib.ndpointer(np.float64, flags="C"),
    "I": np.ctypeslib.ndpointer(np.int32, flags="C"),
    "n": ctypes.c_int64,
    "f": ctypes.c_float,
}


def _raise_if_out_of_memory(status: int) -> None:
    if status:
        raise MemoryError


def _bind(name: str, arguments: str, allocates: bool = False) -> Callable[..., None]:
    function = _library[name]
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
top_components = _bind("top_components", "FnnnFIF")
adapted_likelihoods = _bind("adapted_likelihoods", "FnnnnIFFFFInD", allocates=True)
taylor_sums = _bind("taylor_sums", "FnnnnIFFFFInF", allocates=True)
