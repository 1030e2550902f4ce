"""Which frames are speech: by their energy, and by a network that also tells speech from other sounds."""

import numpy as np

from svtk import native
from svtk.audio.sound import FULL_SCALE, Audio
from svtk.errors import NoSpeech
from svtk.frontend.cepstra import cepstra
from svtk.frontend.detector import CHUNK, RATE, speech_logits
from svtk.frontend.settings import FrontEnd

DB_PER_NEPER = 10 / np.log(10)
SILENCE_DBFS = -75.0
CHUNK_SECONDS = CHUNK / RATE
_BANG_DB = 15.0  # above the loud part of the speech; in ordinary recordings the 99th percentile is under 10 dB above it
_MIN_SWING_DB = 5.0  # syllables swing the level by tens of dB; hiss, hum and tones keep it within a few
_HANGOVER = 1  # chunks that are kept on each side of speech, for the weak sounds that start and end words


def percentile(rising: np.ndarray, percent: float) -> float:
    """np.percentile of (N,) sorted values, without its cost: for each call, that of a second of audio's cepstra."""
    below, fraction = divmod((len(rising) - 1) * percent / 100, 1)
    low, high = rising.item(int(below)), rising.item(int(below) + (fraction > 0))
    return low + fraction * (high - low)


def _above(rising: np.ndarray, level: float) -> np.ndarray:
    return rising[rising.searchsorted(level, "right") :]


def _noise_floor(rising: np.ndarray) -> float:
    """The 10th percentile of (T,) sorted levels in dBFS, apart from digital silence."""
    audible = _above(rising, -120)
    return percentile(audible, 10) if len(audible) else -120.0


def _peak(levels: np.ndarray, step: float) -> tuple[float, float]:
    """For (T,) levels in dBFS, `step` seconds apart: their 99th percentile without bangs, and where bangs start."""
    rising = np.sort(levels)
    peak = percentile(rising, 99)
    active = _above(rising, max(_noise_floor(rising) + 10, SILENCE_DBFS))
    if len(active) * step < 2 or peak < (loud := percentile(active, 75)) + _BANG_DB + 5:
        return peak, np.inf
    return percentile(rising[rising < loud + _BANG_DB], 99), loud + _BANG_DB


def without_bangs(activity: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The (T,) mask of the chunks that are speech, less any bangs among them, from the chunks' (T,) variances."""
    return activity & (variances <= percentile(np.sort(variances[activity]), 75) * 10 ** ((_BANG_DB + 10) / 10))


def chunk_statistics(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N,) samples -> (N // 512,) float32 variances of their whole chunks, and the largest magnitude in each."""
    variances, peaks = np.empty((2, len(samples) // CHUNK), np.float32)
    native.kernels.chunk_statistics(native.single(samples), len(peaks), CHUNK, variances, peaks)
    return variances, peaks


def chunk_levels(audio: Audio) -> tuple[np.ndarray, np.ndarray]:
    """The samples at 16 kHz, and the level in dBFS of each chunk of 32 ms. A last, partial chunk counts as silent."""
    samples = audio.at(RATE).samples
    power = np.zeros(max(1, -(-len(samples) // CHUNK)))
    power[: len(samples) // CHUNK] = chunk_statistics(samples)[0]
    return samples, 10 * np.log10(power / FULL_SCALE**2 + 1e-20)


def widen(mask: np.ndarray, reach: int) -> np.ndarray:
    """The (T,) mask, with `reach` more places on each side of its runs."""
    return np.convolve(mask, np.ones(2 * reach + 1))[reach : reach + len(mask)] > 0


def voice_activity(audio: Audio) -> np.ndarray:
    """A mask over the audio's chunks of 32 ms: where the detector's network hears speech."""
    samples, levels = chunk_levels(audio)
    if (peak := _peak(levels, CHUNK_SECONDS)[0]) <= SILENCE_DBFS:
        return np.zeros(len(levels), bool)
    return widen(speech_logits(samples, peak / DB_PER_NEPER + 2 * np.log(FULL_SCALE)) > 0, _HANGOVER)


def energy_activity(audio: Audio) -> np.ndarray:
    """Like `voice_activity`, for synthetic voices: chunks within 35 dB of the peak, unless the level is steady."""
    _, levels = chunk_levels(audio)
    peak, bangs = _peak(levels, CHUNK_SECONDS)
    varies = peak - _noise_floor(np.sort(levels)) > _MIN_SWING_DB
    return varies & (levels > max(peak - 35, SILENCE_DBFS)) & (levels < bangs)


def loud_chunks(audio: Audio) -> np.ndarray:
    """A mask over the chunks of a recording that holds only speech and pauses: those well above its noise floor."""
    _, levels = chunk_levels(audio)
    peak, floor = _peak(levels, CHUNK_SECONDS)[0], _noise_floor(np.sort(levels))
    return levels > max(peak - 32, min(floor + 10, peak - 15), SILENCE_DBFS)


def speech_frames(log_energy: np.ndarray, front_end: FrontEnd, activity: np.ndarray | None = None) -> np.ndarray:
    """(T,) natural-log frame energies -> (T,) mask, within `activity` if given. No speech at all is an error."""
    if front_end.vad == "none":
        return np.ones(len(log_energy), bool)
    step = front_end.shift_samples / front_end.sample_rate
    levels = (log_energy.astype(np.float64) - np.log(front_end.frame_samples * FULL_SCALE**2)) * DB_PER_NEPER
    # A threshold relative to the recording would take the loudest part of silence for speech.
    mask = levels > SILENCE_DBFS
    if not mask.any():
        raise NoSpeech(f"no speech: expected frames above {SILENCE_DBFS:g} dBFS, found at most {levels.max():.0f} dBFS")
    heard = np.ones(len(levels), bool)
    if activity is not None:
        centres = np.arange(len(levels)) * step + (step / 2 if front_end.pad_edges else front_end.frame_length / 2000)
        heard = activity.take((centres / CHUNK_SECONDS).astype(int), mode="clip")
    if front_end.vad == "kaldi":
        mask &= heard & (log_energy > 5.5 + 0.5 * log_energy.mean(dtype=np.float64))
    elif (mask := mask & heard).any():
        peak, bangs = _peak(levels[heard], step)
        mask &= (levels > peak - front_end.vad_range) & (levels < bangs)
    if not mask.any():
        raise NoSpeech("no speech: the detector hears only other sounds")
    if front_end.noise_margin:  # such frames tell more of the channel than of the speaker
        median = percentile(np.sort(levels[mask]), 50)
        mask &= levels >= min(_noise_floor(np.sort(levels)) + front_end.noise_margin, median)
    return mask


def detect_speech(audio: Audio, front_end: FrontEnd) -> np.ndarray:
    """A (T,) mask over the front end's frames: those that it keeps."""
    _, log_energy = cepstra(audio.at(front_end.sample_rate).samples, front_end)
    return speech_frames(log_energy, front_end, voice_activity(audio) if front_end.uses_detector else None)
