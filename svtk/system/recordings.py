"""One pass over a recording: find its speech, measure its channel, and run the analysers."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from svtk.audio.sound import Audio
from svtk.errors import InputError, NoSpeech
from svtk.frontend.channel import Channel, measure_channel
from svtk.frontend.detector import RATE
from svtk.frontend.settings import NETWORK_DETECTOR
from svtk.frontend.speech import CHUNK_SECONDS, energy_activity, voice_activity
from svtk.system.protocols import Analyser
from svtk.system.turns import cut

DETECTORS = dict.fromkeys(NETWORK_DETECTOR, voice_activity) | {"energy": energy_activity}


@dataclass(frozen=True, eq=False)
class Recording:
    """What a system keeps of a recording. The audio cannot be had back from it."""

    digest: str  # of the samples
    seconds: float  # of speech
    wide: bool  # whether it has sound above the telephone band, at a rate that all analysers can use
    channel: np.ndarray  # its measures
    summaries: tuple[np.ndarray, ...]  # one for each analyser; empty for one that did not run
    spans: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # the seconds where its speech starts and ends
    weighed: bool = False  # whether an enrolment may count it for less; if not, it is taken to be the speaker
    pieces: tuple["Recording", ...] = ()  # two or more that make it up, if it may hold several voices


def find_speech(audio: Audio, detector: str) -> tuple[np.ndarray, Channel]:
    """The mask of the 32 ms chunks that are speech, and the channel. Raises `NoSpeech` if there are none."""
    if not audio.samples.any():
        raise NoSpeech("no speech: the samples are all zeros" if len(audio.samples) else "no speech: no samples")
    audio = audio.at(RATE)
    if not (activity := DETECTORS[detector](audio)).any():
        raise NoSpeech("no speech: the detector hears only silence or other sounds")
    return activity, measure_channel(audio, activity)


def _runs(mask: np.ndarray) -> np.ndarray:
    """(K, 2): where each run of the mask starts and ends."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _spans(runs: np.ndarray, activity: np.ndarray, seconds: float) -> np.ndarray:
    """(K, 2) runs of chunks -> the seconds from the first to the last speech in each."""
    spoken = [first + np.flatnonzero(activity[first:end]) for first, end in runs]
    return np.minimum(np.array([(own[0], own[-1] + 1) for own in spoken if len(own)]) * CHUNK_SECONDS, seconds)


def analyse(
    audio: Audio,
    analysers: Sequence[Analyser],
    detector: str,
    two_bands: bool,
    find_pieces: Callable[[Audio, np.ndarray], np.ndarray] | None = None,
) -> Recording:
    """With `two_bands`, analysers above the lowest rate run only if the sound itself is wide-band.

    `find_pieces` numbers the chunks, from the audio at the lowest rate and the mask of its speech. Each piece is then
    analysed as a recording of its own, so that no other voice is in its normalisation.
    """
    rates = {analyser.rate for analyser in analysers}
    if audio.rate < (needed := min(rates) if two_bands else max(rates)):
        raise InputError(f"expected a sample rate of {needed} Hz or more, found {audio.rate} Hz")
    digest = hashlib.sha256(np.ascontiguousarray(audio.samples).data).hexdigest()[:32]
    copies = {rate: audio.at(rate) for rate in {RATE, *(rate for rate in rates if rate <= audio.rate)}}
    activity, channel = find_speech(copies[RATE], detector)

    def summarise(sound: Callable[[int], Audio], speech: np.ndarray, measured: Channel, runs: np.ndarray) -> Recording:
        wide = measured.wide and audio.rate >= max(rates)
        summaries = tuple(
            each.summarise(sound(each.rate), speech) if wide or each.rate <= needed else np.empty(0, np.float32)
            for each in analysers
        )
        seconds = min(float(speech.sum() * CHUNK_SECONDS), audio.seconds)
        return Recording(digest, seconds, wide, measured.measures, summaries, _spans(runs, activity, audio.seconds))

    def piece(chunks: np.ndarray) -> Recording:
        runs, speech = _runs(chunks), activity[chunks]
        if not speech.any():
            raise NoSpeech("no speech")

        def sound(rate: int) -> Audio:
            """Cut anew for each use, since a piece may be most of a long recording."""
            return Audio(np.concatenate([cut(copies[rate], *run) for run in runs]), rate)

        return summarise(sound, speech, measure_channel(sound(RATE), speech), runs)

    whole = summarise(copies.__getitem__, activity, channel, np.array([[0, len(activity)]]))
    if find_pieces is None:
        return whole
    numbers = find_pieces(copies[min(rates)], activity)
    pieces: tuple[Recording, ...] = ()
    with suppress(NoSpeech):  # a front end finds no speech in one piece, which is then no second voice
        pieces = tuple(piece(numbers == number) for number in np.unique(numbers)) if numbers.any() else ()
    return replace(whole, weighed=True, pieces=pieces)
