"""The front end's steps, in order."""

import numpy as np

from svtk.audio.sound import Audio
from svtk.augment.codecs import through_codec
from svtk.errors import InputError, NoSpeech
from svtk.frontend import trajectories
from svtk.frontend.cepstra import cepstra
from svtk.frontend.settings import FrontEnd
from svtk.frontend.speech import speech_frames, voice_activity


def resample(samples: np.ndarray, rate: int, wanted: int, speed: float = 1.0) -> np.ndarray:
    """Bring (N,) samples down to `wanted` Hz, played `speed` times as fast."""
    if rate < wanted:
        raise InputError(f"expected a sample rate of {wanted} Hz or more, found {rate} Hz")
    return Audio(samples, rate).at(wanted, speed).samples


def extract(
    samples: np.ndarray,
    rate: int,
    front_end: FrontEnd,
    speed: float = 1.0,
    mu_law: bool = False,
    speech: np.ndarray | None = None,
    activity: np.ndarray | None = None,
) -> np.ndarray:
    """(N,) samples on the 16-bit scale -> (speech frames, D) float32 features.

    `speed` and `mu_law` alter the audio, to vary a training set. The features still belong to `front_end`.
    `speech` is a mask over all frames, in place of the detector's. `activity` is what `voice_activity` gave for this
    audio, so that several front ends with `vad="network"` run the network once.
    """
    if np.ndim(samples) != 1:
        raise InputError(f"expected one channel of samples, shaped (N,), found the shape {np.shape(samples)}")
    if len(samples) and not (samples[len(samples) // 2] or samples.any()):
        raise NoSpeech("no speech: the samples are all zeros")
    if speech is None and activity is None and front_end.uses_detector:
        activity = voice_activity(Audio(samples, rate).at(rate, speed))
    samples = resample(samples, rate, front_end.sample_rate, speed)
    frames, log_energy = cepstra(through_codec(samples, "mu-law") if mu_law else samples, front_end)
    if speech is None:
        speech = speech_frames(log_energy, front_end, activity)
    elif len(speech) != len(frames):
        raise InputError(f"expected a speech label for each of {len(frames)} frames, found {len(speech)}")
    elif not speech.any():
        raise NoSpeech("no speech: no frame is labelled as speech")
    # The filters run over every frame: dropping pauses first would put steps into the trajectories.
    if front_end.rasta:
        frames = trajectories.rasta(frames, front_end.rasta_pole)
    if front_end.warp:
        frames = trajectories.warp(frames, front_end.warp_window)
    frames = trajectories.add_deltas(frames, front_end.deltas, front_end.delta_window)
    if front_end.sliding_mean:
        frames = trajectories.subtract_sliding_mean(frames, front_end.sliding_mean)
    if front_end.context:
        frames = trajectories.in_context(frames, front_end.context, np.flatnonzero(speech))
    else:
        frames = frames.compress(speech, axis=0)
    if front_end.normalise == "level":
        frames[:, 0] -= frames[:, 0].mean(dtype=np.float64)
    elif front_end.normalise != "none":
        frames = trajectories.normalise(frames, variance=front_end.normalise == "mean-variance")
    return frames
