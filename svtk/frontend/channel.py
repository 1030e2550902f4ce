"""What the audio shows of its channel, whoever speaks: its band, its noise and its clipping."""

from dataclasses import dataclass

import numpy as np

from svtk.audio.sound import Audio
from svtk.frontend import silero
from svtk.frontend.speech import SILENCE_DBFS

MEASURES = "signal-to-noise ratio", "crest factor", "bass", "treble"
_BAND = 8  # FFT bins of 31.25 Hz
_WIDE_DB = -48.0  # under the telephone band's level; a sharp filter or a resampler leaves far less above 4 kHz


@dataclass(frozen=True, eq=False)
class Channel:
    """The measures of one recording."""

    measures: np.ndarray  # (4,) MEASURES, in dB
    wide: bool  # whether it has sound above the telephone band


def measure_channel(audio: Audio, activity: np.ndarray) -> Channel:
    """`audio` is at 16 kHz, and `activity` marks its chunks of speech. All but `wide` come from below 4 kHz."""
    from scipy.fft import rfft

    samples = np.pad(audio.samples, (0, -len(audio.samples) % silero.CHUNK))
    chunks, window = samples.reshape(-1, silero.CHUNK), np.hanning(silero.CHUNK).astype(np.float32)
    bands = np.concatenate(
        [
            (np.abs(rfft(block * window)[:, 1:]) ** 2).reshape(len(block), -1, _BAND).sum(2)
            for block in np.split(chunks, range(256, len(chunks), 256))
        ]
    )  # (chunks, 32) of 250 Hz
    power, speech = bands[:, 1:14].sum(1), bands[activity].mean(0, dtype=np.float64) + 1e-9
    level = speech[1:14].mean()
    # Digital silence, as from a gate or an editor, says nothing of the noise under the speech.
    floor = np.percentile(power[power >= min(power.max(), 13 * level * 10 ** (SILENCE_DBFS / 10))], 5) / 13
    loud = chunks[activity & (power >= np.median(power[activity]))]
    crest = np.mean(np.abs(loud).max(1) ** 2 / (loud.var(1) + 1e-9))
    ratios = level / (floor + 1e-9), crest + 1, speech[0] / level, speech[14:16].mean() / level
    above = np.sort(speech[17:24])[1]  # from 4.25 to 6 kHz
    return Channel(10 * np.log10(ratios), bool(10 * np.log10(above / level) > _WIDE_DB))
