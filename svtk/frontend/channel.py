"""What the audio shows of its channel, whoever speaks: its band, noise, tones, reverberation and clipping."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svtk.audio.sound import Audio
from svtk.frontend.detector import CHUNK, RATE, whole_chunks
from svtk.frontend.spectra import Stft
from svtk.frontend.speech import DB_PER_NEPER, SILENCE_DBFS, chunk_statistics, percentile, without_bangs

# What each measure tells of. A stored calibration counts on their order, so new ones go at the end.
MEASURES = (
    *("signal-to-noise ratio", "crest factor", "bass", "treble"),
    *("bass", "treble", "rumble", "noise", "noise", "noise", "noise"),
    *("reverberation",) * 4,
    *("clipping",) * 2,
    *("hum",) * 3,
    *("noise above 4 kHz", "noise above 4 kHz", "treble", "treble"),
)
NARROW_MEASURES = len(MEASURES) - 4  # the first so many come from below 4 kHz

_TRANSFORM = Stft(np.hanning(CHUNK), CHUNK)
_BIN_HZ = RATE / CHUNK
_BLOCK = 176  # chunks that fit the cache; with a power of two, the rows of their spectra would evict each other
_FINE = 128  # bins that are kept apart
_NEIGHBOURS = (np.arange(_FINE)[:, None] + np.arange(-4, 5)).clip(0, _FINE - 1)  # the nine bins around each
_BANDS_HZ = (30, 125), (500, 1000), (1000, 2000), (2000, 3000), (3750, 4000)
_GONE_DB, _QUIET_DB = -50, -80  # a band's speech, or its noise, is as good as absent there, however much lower it is
_OTHER_SOUND_DB = 15.0  # above the floor, what is not speech is no pause either
_MOST_STEPS = 1024  # that the flux is measured on
_WIDE_DB = -48.0  # under the telephone band's level; a sharp filter or a resampler leaves far less above 4 kHz


@dataclass(frozen=True, eq=False)
class Channel:
    """The measures of one recording."""

    measures: np.ndarray  # of MEASURES; the level of the whole recording changes none
    wide: bool  # whether it has sound above the telephone band


def _percentiles(values: np.ndarray, *percents: float) -> np.ndarray:
    """The nearest values, along the last axis, which becomes the first. Much quicker than numpy's on short rows."""
    return np.sort(values).take([round(percent / 100 * (values.shape[-1] - 1)) for percent in percents], -1).T


def _decibels(power: np.ndarray) -> np.ndarray:
    levels = power + 1e-10
    np.log10(levels, out=levels)  # in place, since an hour's spectrum takes 60 MB
    levels *= 10
    return levels


def _measure_chunks(samples: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of T chunks: the power in (128, T) bins up to 4 kHz and in (32, T) bands of 250 Hz; (T,) peaks and variances."""
    count = -(-len(samples) // CHUNK)
    fine, coarse, (peaks, variances) = (np.empty((rows, count), np.float32) for rows in (_FINE, 32, 2))
    for start in range(0, count, _BLOCK):
        own = slice(start, start + _BLOCK)
        power = _TRANSFORM.power(block := whole_chunks(samples[own.start * CHUNK : own.stop * CHUNK]))
        fine[:, own], coarse[:, own] = power[:_FINE], power[1:].reshape(32, -1, power.shape[1]).sum(1)
        variances[own], peaks[own] = chunk_statistics(block)
    return fine, coarse, peaks, variances


def _falls(levels: np.ndarray, activity: np.ndarray, chunks: int) -> float:
    """The dB by which (T,) levels fall in so many chunks, at the steepest 5% of places. A room's echo slows that."""
    falls = (levels[:-chunks] - levels[chunks:])[activity[:-chunks] | activity[chunks:]]
    return _percentiles(falls, 95)[0] if len(falls) else 0.0


def _flux(fine: np.ndarray, activity: np.ndarray) -> float:
    """The mean change of the (bins, T) dB spectrum's shape from one chunk of speech to the next, in nepers."""
    later = np.flatnonzero(activity[1:] & activity[:-1]) + 1
    later = later[:: 1 + len(later) // _MOST_STEPS]
    change = fine.take(later, 1) - fine.take(later - 1, 1)
    return np.abs(change - change.mean(0)).mean() / DB_PER_NEPER if len(later) else 0.0


def _tones(fine: np.ndarray) -> list[float]:
    """How far the floor of a (128, T) dB spectrum has peaks, overall and at most; and its steadiest bins' swing."""
    ordered, count = np.sort(fine), fine.shape[1]
    floor = ordered[:, : max(1, count // 4)].mean(1)
    peaks = (floor - np.sort(floor[_NEIGHBOURS])[:, 4])[2:108]
    swings = np.sort((ordered[:, count // 4] - ordered[:, count // 20])[2:108])
    return [np.log(np.sqrt(np.mean(peaks[1:] ** 2)) + 0.2), np.log(max(peaks.max(), 0) + 0.5), swings[:4].mean()]


def _clipping(peaks: np.ndarray) -> np.ndarray:
    """The log dB by which the 70th and 85th percentiles of chunks' peaks lie under the 98th. Clipping joins them."""
    levels = 20 * np.log10(_percentiles(peaks, 70, 85, 98) + 1e-9)
    return np.log(levels[2] - levels[:2] + 0.3)


class _Band(NamedTuple):
    """One band's levels, in dB against the speech in the telephone band."""

    levels: np.ndarray  # (T,)
    mean: float  # of the speech
    floor: float  # the 5th percentile of all that is audible
    trough: float  # the speech's 10th percentile
    median: float
    top: float  # and its 90th


def _bands(shares: np.ndarray, activity: np.ndarray, audible: np.ndarray) -> Iterator[_Band]:
    """From (bands, T) powers, as shares of the speech's."""
    levels, means = _decibels(shares), _decibels(shares.compress(activity, 1).mean(1)).clip(_GONE_DB)
    floors = _percentiles(levels.compress(audible, 1), 5)[0].clip(_QUIET_DB)
    return map(_Band, levels, means, floors, *_percentiles(levels.compress(activity, 1), 10, 50, 90))


def measure_channel(audio: Audio, activity: np.ndarray, measured: bool = True) -> Channel:
    """`audio` is at 16 kHz, and `activity` marks its chunks of speech. Levels are against the speech's.

    Unless `measured`, only the band is found: the measures are most of the work.
    """
    fine, coarse, peaks, variances = _measure_chunks(audio.samples)
    activity = without_bangs(activity, variances)
    speech = coarse.compress(activity, 1).mean(1, dtype=np.float64) + 1e-9
    level, upper_level = speech[1:14].mean(), np.sort(speech[17:24])[1]  # the second is from 4.25 to 6 kHz
    wide = bool(10 * np.log10(upper_level / level) > _WIDE_DB)
    if not measured:
        return Channel(np.empty(0), wide)
    power, total = coarse[1:14].sum(0), np.float32(13 * level)
    # Digital silence, as from a gate or an editor, says nothing of the noise under the speech.
    audible = power >= min(power.max(), total * 10 ** (SILENCE_DBFS / 10))
    # Nor does ringing or music, which may leave whole bands emptier than any pause is.
    audible &= activity | (power <= percentile(np.sort(power[audible]), 5) * 10 ** (_OTHER_SOUND_DB / 10))
    loud = activity & (power >= percentile(np.sort(power[activity]), 50))
    crest = np.mean(peaks[loud] ** 2 / (variances[loud] + 1e-9))
    snr = level / (percentile(np.sort(power[audible]), 5) / 13 + 1e-9)

    rows = [fine[round(lowest / _BIN_HZ) : round(highest / _BIN_HZ)].sum(0) for lowest, highest in _BANDS_HZ]
    shares = np.array([*rows, coarse[17:22].sum(0), coarse[22:28].sum(0), power]) / total
    rumble, low, middle, high, edge, above, highest, whole = _bands(shares, activity, audible)
    fine /= total
    fine = _decibels(fine)
    measures = [
        *10 * np.log10([snr, crest + 1, speech[0] / level, speech[14:16].mean() / level]),
        *(rumble.mean, edge.mean, rumble.floor),
        *(middle.floor, low.median - low.floor, low.top - low.trough, whole.trough),
        *(_falls(band.levels, activity, chunks) for band, chunks in ((low, 1), (high, 1), (high, 3))),
        _flux(fine[8:104], activity),
        *_clipping(peaks[activity]),
        *_tones(fine.compress(audible, 1)),
        *(above.floor, above.top - above.trough, above.mean, highest.mean),
    ]
    return Channel(np.array(measures, np.float64), wide)
