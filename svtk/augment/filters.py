"""Linear filters: convolution, and responses that have given gains."""

from functools import cache

import numpy as np

from svtk import native

_DEEPEST_DB = 80  # that a filter cuts
_SHORTEST_BLOCK = 1024  # samples, so that the FFT in each lane has enough points
_ORDERS = np.arange(1, 13)  # of the cosines in a smooth curve
_STRENGTHS = _ORDERS**-0.8 / np.sqrt((_ORDERS**-1.6).sum() / 2)  # their sum has a variance of 1


@cache
def _fft(points: int) -> native.Struct:
    return native.Struct(*native.fft_tables(points))


def convolve(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    """(N,) samples -> (N,) float32, without the delay of the response's peak, so that speech labels still fit."""
    count, delay, lanes = len(samples), int(np.abs(response).argmax()), native.kernels.lanes
    overlap = -(-len(response) // lanes) * lanes
    # Blocks go in pairs. Longer ones spend less on their overlap, but leave the cache.
    size = max(_SHORTEST_BLOCK, 1 << (overlap + min(3 * overlap, (count + delay) // 2)).bit_length())
    pairs = -(-(count + delay) // (2 * (size - overlap)))
    taps, sound = np.zeros(overlap + lanes, np.float32), np.zeros(overlap + pairs * 2 * (size - overlap), np.float32)
    taps[: len(response)], sound[overlap : overlap + count] = response, samples
    native.kernels.convolve(_fft(size // lanes), taps, overlap, sound, pairs)
    return sound[delay : delay + count]


@cache
def frequencies(rate: int) -> np.ndarray:
    """The (K,) frequencies at which a filter's gains are given: every 16 Hz or so, from 0 to half the rate."""
    return np.fft.rfftfreq(2 * (rate // 32), 1 / rate)


@cache
def _taper(length: int) -> np.ndarray:
    return np.hanning(2 * length + 1)[length:-1] ** 0.25


def response_with(gains: np.ndarray) -> np.ndarray:
    """(K,) gains in dB at `frequencies` -> the (2 K - 2,) impulse response.

    The phase is the minimum one, as a microphone's or a line's nearly is, so the shape of each pitch pulse changes too.
    """
    cepstrum = np.fft.irfft(np.maximum(gains, gains.max() - _DEEPEST_DB) * (np.log(10) / 20))
    cepstrum[1 : len(gains) - 1] *= 2
    response = np.fft.irfft(np.exp(np.fft.rfft(cepstrum[: len(gains)], len(cepstrum))))
    return response * _taper(len(response))


@cache
def _waves(rate: int) -> np.ndarray:
    """(orders, K) complex waves along the mel scale. The first makes half a turn up to 8 kHz."""
    return np.exp(1j * np.pi * np.outer(_ORDERS, np.log1p(frequencies(rate) / 700) / np.log1p(8000 / 700)))


def smooth_curve(rng: "np.random.Generator", rate: int, deviation: float) -> np.ndarray:
    """(K,) random gains in dB at `frequencies`: cosines along the mel scale, the slow ones the strongest."""
    phases = np.exp(1j * rng.uniform(0, 2 * np.pi, len(_ORDERS)))
    return deviation * (rng.standard_normal(len(_ORDERS)) * _STRENGTHS * phases @ _waves(rate)).real
