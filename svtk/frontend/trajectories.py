"""Filters and normalisers along time. Each takes (T, D) frames and returns new float32 frames."""

from functools import cache, lru_cache
from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from svtk import native
from svtk.frontend.cepstra import dct_rows
from svtk.native import single

_BLOCK = 4096  # frames whose contexts are copied at once


def add_deltas(frames: np.ndarray, orders: int, reach: int = 2) -> np.ndarray:
    """(T, D) -> (T, D (orders + 1)). A delta is sum_k k (x[t+k] - x[t-k]) / (2 sum_k k^2), for k up to `reach`.

    The edges are extended once, before any order, as in Kaldi.
    """
    result = np.empty((len(frames), frames.shape[1] * (orders + 1)), np.float32)
    if len(frames):
        native.kernels.add_deltas(single(frames), *frames.shape, orders, reach, result)
    return result


@cache
def _time_dct(length: int, dim: int) -> np.ndarray:
    return single(np.kron(dct_rows(np.arange(length), length).T, np.eye(dim)))


def in_context(frames: np.ndarray, length: int, wanted: np.ndarray) -> np.ndarray:
    """(T, D) and (K,) frame numbers -> (K, length D): the orthonormal DCT-II over the `length` frames around each.

    Column k D + d is order k of dimension d. The edges are extended.
    """
    dim = frames.shape[1]
    padded = np.concatenate([frames[[0] * (length // 2)], frames, frames[[-1] * ((length - 1) // 2)]])
    windows = sliding_window_view(padded.ravel(), length * dim)[::dim]
    result = np.empty((len(wanted), length * dim), np.float32)
    for start in range(0, len(wanted), _BLOCK):
        np.matmul(windows[wanted[start : start + _BLOCK]], _time_dct(length, dim), out=result[start : start + _BLOCK])
    return result


def rasta(frames: np.ndarray, pole: float = 0.98) -> np.ndarray:
    """y[t] = pole y[t-1] + 0.2 x[t+2] + 0.1 x[t+1] - 0.1 x[t-1] - 0.2 x[t-2].

    The numerator is centred, so features stay aligned with the speech labels, and a constant gives zero throughout.
    """
    result = np.empty(frames.shape, np.float32)
    if len(frames):
        native.kernels.rasta(single(frames), *frames.shape, pole, result)
    return result


@lru_cache(maxsize=512)
def _normal_quantiles(window: int) -> np.ndarray:
    """The warped value of ranks 1, 1.5, ... window."""
    return single(np.array([NormalDist().inv_cdf(half / (2 * window)) for half in range(1, 2 * window)]))


def warp(frames: np.ndarray, window: int = 301) -> np.ndarray:
    """The inverse normal CDF of (rank - 0.5) / N in a centred window of N frames. Ties share their mean rank.

    Edge frames use the first or last full window, and a shorter utterance its own length.
    """
    window = min(window, len(frames))
    by_dimension = np.concatenate([frames.T.ravel(), np.zeros(native.kernels.lanes)], dtype=np.float32)
    result = np.empty(frames.shape, np.float32)
    native.kernels.warp(by_dimension, *frames.shape, window, _normal_quantiles(window), result)
    return result


def subtract_sliding_mean(frames: np.ndarray, window: int) -> np.ndarray:
    """(T, D) frames -> each less the mean of the `window` around it. Edges use the nearest full window."""
    result = np.empty(frames.shape, np.float32)
    sums = np.zeros(frames.shape[1])
    native.kernels.subtract_sliding_mean(single(frames), *frames.shape, min(window, len(frames)), sums, result)
    return result


def normalise(frames: np.ndarray, variance: bool) -> np.ndarray:
    """(T, D) frames -> the same with zero mean, and with `variance` unit variance. A constant column is 0."""
    result = np.array(frames, np.float32, order="C")
    native.kernels.normalise(result, *result.shape, variance, np.zeros(2 * result.shape[1]))
    return result
