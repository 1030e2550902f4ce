"""The front end's steps, in order."""

import numpy as np

from svtk.errors import InputError
from svtk.frontend import trajectories
from svtk.frontend.cepstra import cepstra
from svtk.frontend.companding import through_mu_law
from svtk.frontend.settings import FrontEnd
from svtk.frontend.speech import speech_frames


def resample(samples: np.ndarray, rate: int, wanted: int, speed: float = 1.0) -> np.ndarray:
    """Bring (N,) samples down to `wanted` Hz, played `speed` times as fast."""
    if rate < wanted:
        raise InputError(f"expected a sample rate of {wanted} Hz or more, found {rate} Hz")
    if rate * speed == wanted:
        return samples
    import soxr

    return soxr.resample(samples, rate * speed, wanted)


def extract(
    samples: np.ndarray, rate: int, front_end: FrontEnd, speed: float = 1.0, mu_law: bool = False
) -> np.ndarray:
    """(N,) samples on the 16-bit scale -> (speech frames, D) float32 features.

    `speed` and `mu_law` alter the audio, to vary a training set. The features still belong to `front_end`.
    """
    if len(samples) and not samples.any():
        raise InputError("no speech: the samples are all zeros")
    samples = resample(samples, rate, front_end.sample_rate, speed)
    frames, log_energy = cepstra(through_mu_law(samples) if mu_law else samples, front_end)
    speech = speech_frames(log_energy, front_end)
    # The filters run over every frame: dropping pauses first would put steps into the trajectories.
    if front_end.rasta:
        frames = trajectories.rasta(frames, front_end.rasta_pole)
    if front_end.warp:
        frames = trajectories.warp(frames, front_end.warp_window)
    frames = trajectories.add_deltas(frames, front_end.deltas, front_end.delta_window)
    if front_end.sliding_mean:
        frames = trajectories.subtract_sliding_mean(frames, front_end.sliding_mean)
    frames = frames.compress(speech, axis=0)
    if front_end.normalise != "none":
        frames = trajectories.normalise(frames, variance=front_end.normalise == "mean-variance")
    return frames
