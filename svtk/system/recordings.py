"""One pass over a recording: find its speech, measure its channel, and run the analysers."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtk.audio.sound import Audio
from svtk.errors import InputError, NoSpeech
from svtk.frontend import silero
from svtk.frontend.channel import Channel, measure_channel
from svtk.frontend.speech import CHUNK_SECONDS, energy_activity, voice_activity
from svtk.system.protocols import Analyser

DETECTORS = {"silero": voice_activity, "energy": energy_activity}


@dataclass(frozen=True, eq=False)
class Recording:
    """What a system keeps of a recording. The audio cannot be had back from it."""

    digest: str  # of the samples
    seconds: float  # of speech
    wide: bool  # whether it has sound above the telephone band, at a rate that all analysers can use
    channel: np.ndarray  # its measures
    summaries: tuple[np.ndarray, ...]  # one for each analyser; empty for one that did not run


def find_speech(audio: Audio, detector: str) -> tuple[np.ndarray, Channel]:
    """The mask of the 32 ms chunks that are speech, and the channel. Raises `NoSpeech` if there are none."""
    if not audio.samples.any():
        raise NoSpeech("no speech: the samples are all zeros" if len(audio.samples) else "no speech: no samples")
    audio = audio.at(silero.RATE)
    if not (activity := DETECTORS[detector](audio)).any():
        raise NoSpeech("no speech: the detector hears only silence or other sounds")
    return activity, measure_channel(audio, activity)


def analyse(audio: Audio, analysers: Sequence[Analyser], detector: str, two_bands: bool) -> Recording:
    """With `two_bands`, analysers above the lowest rate run only if the sound itself is wide-band."""
    rates = {analyser.rate for analyser in analysers}
    if audio.rate < (needed := min(rates) if two_bands else max(rates)):
        raise InputError(f"expected a sample rate of {needed} Hz or more, found {audio.rate} Hz")
    digest = hashlib.sha256(np.ascontiguousarray(audio.samples).data).hexdigest()[:32]
    copies = {rate: audio.at(rate) for rate in {silero.RATE, *(rate for rate in rates if rate <= audio.rate)}}
    activity, channel = find_speech(copies[silero.RATE], detector)
    wide = channel.wide and audio.rate >= max(rates)
    summaries = tuple(
        each.summarise(copies[each.rate], activity) if wide or each.rate <= needed else np.empty(0, np.float32)
        for each in analysers
    )
    return Recording(
        digest, min(float(activity.sum() * CHUNK_SECONDS), audio.seconds), wide, channel.measures, summaries
    )
