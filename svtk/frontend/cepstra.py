"""Cepstra and frame energies, with Kaldi's conventions and no dither."""

from functools import cache

import numpy as np

from svtk import native
from svtk.errors import InputError
from svtk.frontend.settings import FrontEnd
from svtk.frontend.spectra import Stft
from svtk.native import single


def _window(name: str, length: int) -> np.ndarray:
    hann = np.hanning(length)
    return {"hamming": np.hamming(length), "hann": hann, "povey": hann**0.85, "rectangular": np.ones(length)}[name]


def _filters(front_end: FrontEnd, bins: int) -> np.ndarray:
    """(bands, bins) triangles, evenly spaced and straight-sided on the band scale."""

    def scale(hertz: np.ndarray) -> np.ndarray:
        return np.log1p(hertz / 700) if front_end.band_scale == "mel" else hertz

    low, high = scale(np.array([front_end.low_freq, front_end.high_freq]))
    edges, step = np.linspace(low, high, front_end.num_bands + 2, retstep=True)
    centres = scale(np.arange(bins) * front_end.sample_rate / (2 * bins))
    filters = np.maximum(0, 1 - np.abs(centres - edges[1:-1, None]) / step)
    if not filters.any(axis=1).all():
        raise InputError(f"{front_end.num_bands} bands are too narrow for {bins} FFT bins: one of them is empty")
    return filters


def dct_rows(orders: np.ndarray, size: int) -> np.ndarray:
    """(K,) orders -> (K, size) rows of the orthonormal DCT-II."""
    column = orders[:, None]
    return np.cos(np.pi * column * (np.arange(size) + 0.5) / size) * np.sqrt(np.where(column, 2, 1) / size)


def _dct(front_end: FrontEnd) -> np.ndarray:
    """(cepstra, bands) rows of the orthonormal DCT-II, liftered."""
    orders = np.arange(front_end.num_ceps) + (front_end.c0 == "drop")
    rows = dct_rows(orders, front_end.num_bands)
    if front_end.lifter:
        rows *= 1 + front_end.lifter / 2 * np.sin(np.pi * orders[:, None] / front_end.lifter)
    return rows


@cache
def _plan(front_end: FrontEnd, dct: bool) -> tuple:
    """The kernel's arguments that depend on the settings alone."""
    transform = Stft(_window(front_end.window, front_end.frame_samples), front_end.shift_samples)
    filters = _filters(front_end, transform.bins)
    spans = np.array([(used[0], used[-1] + 1) for used in map(np.flatnonzero, filters)], dtype=np.int32)
    spans[:, 1] += (spans[:, 1] - spans[:, 0]) % 2  # the kernel takes two bins at a time
    weights = np.concatenate([np.append(row, 0)[first:end] for row, (first, end) in zip(filters, spans, strict=True)])
    count = front_end.num_ceps if dct else len(filters)
    padded = single(np.pad(_dct(front_end).T, ((0, 0), (0, -count % 8)))) if dct else 0
    bank = native.Struct(len(filters), count, spans, single(weights), padded)
    return transform.struct, front_end.preemphasis, bank


def cepstra(samples: np.ndarray, front_end: FrontEnd, dct: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """(N,) samples on the 16-bit scale -> (T, num_ceps) cepstra and (T,) natural-log energies.

    Each frame loses its mean, gives its energy, then is pre-emphasised and windowed. Without `dct`, the log
    energies of its bands come in place of the cepstra.
    """
    if len(samples) < front_end.frame_samples:
        raise InputError(f"shorter than a frame: expected {front_end.frame_samples} samples, found {len(samples)}")
    starts = front_end.frame_starts(len(samples))
    frames = len(starts)
    if front_end.pad_edges:
        length = front_end.frame_samples
        samples = np.concatenate([samples[:length][::-1], samples, samples[-length:][::-1]])[length + starts.start :]
    result = np.empty((frames, front_end.num_ceps if dct else front_end.num_bands), np.float32)
    log_energy = np.empty(frames, np.float32)
    native.kernels.cepstra(single(samples), frames, *_plan(front_end, dct), result, log_energy)
    if dct and front_end.c0 == "energy":
        result[:, 0] = log_energy
    return result, log_energy
