"""The compiled inner loops. The C files beside this one document each; callers check the shapes."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

import numpy as np

INTERFACE = 6  # as in baseline.c
VARIANTS = {16: "avx512", 8: "avx2", 4: "baseline"}  # by the floats in a vector

try:
    library = np.ctypeslib.load_library("_kernels", os.path.dirname(__file__))
except OSError as error:  # Python finds a checkout's own svtk/ before the one that was installed from it
    raise ImportError(
        f"svtk's kernels are not built in {os.path.dirname(__file__)}: run `pip install -e .` in the checkout, or "
        "start Python outside it"
    ) from error
if not hasattr(library, "interface") or library.interface() != INTERFACE:
    raise ImportError("svtk's compiled kernels are from another version of its source: rebuild or reinstall it")


class _Array:
    """An argument type like np.ctypeslib.ndpointer, at a fraction of its cost for each call."""

    def __init__(self, dtype: type) -> None:
        self._dtype: np.dtype = np.dtype(dtype)

    def from_param(self, array: np.ndarray) -> object:
        flags = array.flags
        if array.dtype != self._dtype or not flags.c_contiguous:
            raise TypeError(f"expected a contiguous array of {self._dtype}")
        if flags.writeable and array.size:
            return ctypes.byref(ctypes.c_char.from_buffer(array.data))
        return ctypes.c_void_p(array.ctypes.data)


class Struct:
    """A C struct of int64 fields and pointers, in their order. It keeps its contiguous arrays alive."""

    def __init__(self, *fields: int | np.ndarray) -> None:
        self._fields = fields
        words = [field.ctypes.data if isinstance(field, np.ndarray) else field for field in fields]
        self._as_parameter_ = (ctypes.c_int64 * len(words))(*words)


_TYPES: dict[str, Any] = {
    "F": _Array(np.float32),
    "D": _Array(np.float64),
    "I": _Array(np.int32),
    "L": _Array(np.int64),
    "B": _Array(np.uint8),
    "S": ctypes.c_void_p,
    "n": ctypes.c_int64,
    "f": ctypes.c_float,
}


def _raise_if_out_of_memory(status: int) -> None:
    if status:
        raise MemoryError


class Kernels:
    """One variant of the vector kernels. `lanes` is the number of floats in its vectors."""

    def __init__(self, lanes: int, compiled: ctypes.CDLL = library) -> None:
        def bind(name: str, arguments: str, allocates: bool = False) -> Callable[..., None]:
            function = compiled[f"{name}_{VARIANTS[lanes]}"]
            function.argtypes = [_TYPES[letter] for letter in arguments]
            function.restype = _raise_if_out_of_memory if allocates else None
            return function

        self.lanes = lanes
        self.power_spectra = bind("power_spectra", "FnSF", allocates=True)
        self.cepstra = bind("cepstra", "FnSfSFF", allocates=True)
        self.chunk_statistics = bind("chunk_statistics", "FnnFF")
        self.resample = bind("resample", "SFnFn", allocates=True)
        self.convolve = bind("convolve", "SFnFn", allocates=True)
        self.add_deltas = bind("add_deltas", "FnnnnF", allocates=True)
        self.rasta = bind("rasta", "FnnfF", allocates=True)
        self.subtract_sliding_mean = bind("subtract_sliding_mean", "FnnnDF")
        self.warp = bind("warp", "FnnnFF")
        self.normalise = bind("normalise", "FnnnD")
        self.posteriors = bind("posteriors", "SFnnFF", allocates=True)
        self.accumulate = bind("accumulate", "SFnnDDnIF", allocates=True)
        self.accumulate_parts = bind("accumulate_parts", "SFnInnFD", allocates=True)
        self.top_components = bind("top_components", "SFnnIF", allocates=True)
        self.adapted_likelihoods = bind("adapted_likelihoods", "SFnIFInD", allocates=True)
        self.taylor_sums = bind("taylor_sums", "SFnIFInLfnF", allocates=True)


kernels = Kernels(library.widest_lanes())
write_lines = library.write_lines
write_lines.argtypes, write_lines.restype = [_TYPES[letter] for letter in "BLLnnnDB"], ctypes.c_int64
write_floats, read_floats = library.write_floats, library.read_floats
write_floats.argtypes, write_floats.restype = [_TYPES[letter] for letter in "FnDB"], None
read_floats.argtypes = [_TYPES[letter] for letter in "SnDF"]


def single(array: np.ndarray) -> np.ndarray:
    """The array as the kernels take it: contiguous float32."""
    return np.ascontiguousarray(array, dtype=np.float32)


def fft_tables(points: int) -> tuple[int, np.ndarray, np.ndarray]:
    """The fields of fft.h's `Fft`, for a number of points that is a power of two."""
    bit_reversed = np.arange(points, dtype=np.int32).reshape((2,) * (points.bit_length() - 1)).T.ravel()
    return points, bit_reversed, np.exp(-1j * np.pi * np.arange(2 * points) / points).astype(np.complex64)


def aligned(array: np.ndarray) -> np.ndarray:
    """A contiguous copy that starts a cache line, so that no vector in it straddles two."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    copy = memory[-memory.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def panels(matrix: np.ndarray, width: int) -> np.ndarray:
    """(N, K), with N a multiple of `width` -> float32 (N / width, K, width): the order in which a kernel reads it."""
    return aligned(single(matrix).reshape(-1, width, matrix.shape[1]).transpose(0, 2, 1))
