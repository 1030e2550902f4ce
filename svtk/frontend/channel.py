"""What the audio shows of its channel, whoever speaks: its band, noise, tones, reverberation and clipping."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from svtk.audio.sound import Audio
from svtk.frontend.detector import CHUNK, RATE
from svtk.frontend.spectra import Stft
from svtk.frontend.speech import DB_PER_NEPER, SILENCE_DBFS, without_bangs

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
_BLOCK = 176  # chunks at once; with a power of two, the rows of their spectra would evict each other
_FINE = 128  # bins that are kept apart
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
    places = np.rint(np.array(percents) / 100 * (values.shape[-1] - 1)).astype(int)
    return np.sort(values)[..., places].T


def _decibels(power: np.ndarray) -> np.ndarray:
    levels = power + 1e-10
    np.log10(levels, out=levels)  # in place, since an hour's spectrum takes 60 MB
    levels *= 10
    return levels


def _chunk_blocks(samples: np.ndarray) -> Iterator[np.ndarray]:
    """(N,) samples as (B, CHUNK) float32 blocks that fit the cache. Zeros fill the last chunk."""
    for start in range(0, len(samples), _BLOCK * CHUNK):
        block = samples[start : start + _BLOCK * CHUNK].astype(np.float32, copy=False)
        yield np.pad(block, (0, -len(block) % CHUNK)).reshape(-1, CHUNK)


def _measure_chunks(chunks: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of T chunks: the power in (128, T) bins up to 4 kHz and in (32, T) bands of 250 Hz; (T,) peaks and variances."""
    power = _TRANSFORM.power(chunks.ravel())
    bands = power[1:].reshape(32, -1, len(chunks)).sum(1)
    return power[:_FINE].copy(), bands, np.abs(chunks).max(1), chunks.var(1)


def _falls(levels: np.ndarray, activity: np.ndarray, chunks: int) -> float:
    """The dB by which (T,) levels fall in so many chunks, at the steepest 5% of places. A room's echo slows that."""
    falls = (levels[:-chunks] - levels[chunks:])[activity[:-chunks] | activity[chunks:]]
    return _percentiles(falls, 95)[0] if len(falls) else 0.0


def _flux(fine: np.ndarray, activity: np.ndarray) -> float:
    """The mean change of the (bins, T) dB spectrum's shape from one chunk of speech to the next, in nepers."""
    later = np.flatnonzero(activity[1:] & activity[:-1]) + 1
    later = later[:: 1 + len(later) // _MOST_STEPS]
    change = fine[:, later] - fine[:, later - 1]
    return np.abs(change - change.mean(0)).mean() / DB_PER_NEPER if len(later) else 0.0


def _tones(fine: np.ndarray) -> list[float]:
    """How far the floor of a (128, T) dB spectrum has peaks, overall and at most; and its steadiest bins' swing."""
    ordered, count = np.sort(fine), fine.shape[1]
    floor = ordered[:, : max(1, count // 4)].mean(1)
    peaks = (floor - np.sort(sliding_window_view(np.pad(floor, 4, "edge"), 9))[:, 4])[2:108]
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
    levels, means = _decibels(shares), _decibels(shares[:, activity].mean(1)).clip(_GONE_DB)
    floors = _percentiles(levels[:, audible], 5)[0].clip(_QUIET_DB)
    return map(_Band, levels, means, floors, *_percentiles(levels[:, activity], 10, 50, 90))


def measure_channel(audio: Audio, activity: np.ndarray) -> Channel:
    """`audio` is at 16 kHz, and `activity` marks its chunks of speech. Levels are against the speech's."""
    blocks = map(_measure_chunks, _chunk_blocks(audio.samples))  # so that no copy of the samples is held
    fine, coarse, peaks, variances = map(np.hstack, zip(*blocks, strict=True))
    activity = without_bangs(activity, variances)
    power, speech = coarse[1:14].sum(0), coarse[:, activity].mean(1, dtype=np.float64) + 1e-9
    level = speech[1:14].mean()
    total = np.float32(13 * level)
    # Digital silence, as from a gate or an editor, says nothing of the noise under the speech.
    audible = power >= min(power.max(), total * 10 ** (SILENCE_DBFS / 10))
    # Nor does ringing or music, which may leave whole bands emptier than any pause is.
    audible &= activity | (power <= np.percentile(power[audible], 5) * 10 ** (_OTHER_SOUND_DB / 10))
    loud = activity & (power >= np.median(power[activity]))
    crest = np.mean(peaks[loud] ** 2 / (variances[loud] + 1e-9))
    snr = level / (np.percentile(power[audible], 5) / 13 + 1e-9)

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
        *_tones(fine[:, audible]),
        *(above.floor, above.top - above.trough, above.mean, highest.mean),
    ]
    upper_level = np.sort(speech[17:24])[1]  # from 4.25 to 6 kHz
    return Channel(np.array(measures, np.float64), bool(10 * np.log10(upper_level / level) > _WIDE_DB))
