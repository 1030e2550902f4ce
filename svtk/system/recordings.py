"""One pass over a recording: find its speech, measure its channel, and run the analysers."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from svtk.audio.excerpts import in_file
from svtk.audio.sound import Audio
from svtk.errors import InputError, NoSpeech
from svtk.frontend.channel import Channel, measure_channel
from svtk.frontend.detector import RATE
from svtk.frontend.settings import NETWORK_DETECTOR
from svtk.frontend.speech import CHUNK_SECONDS, energy_activity, voice_activity
from svtk.system.protocols import Analyser

DETECTORS = dict.fromkeys(NETWORK_DETECTOR, voice_activity) | {"energy": energy_activity}
Summaries = dict[Analyser, np.ndarray]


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
    pieces: tuple["Recording", ...] = ()  # two or more that make it up, if it holds several voices


def find_speech(audio: Audio, detector: str, measured: bool = False) -> tuple[np.ndarray, Channel]:
    """The mask of the 32 ms chunks that are speech, and `measure_channel`'s result. Raises `NoSpeech` for no speech."""
    if not audio.samples.any():
        raise NoSpeech("no speech: the samples are all zeros" if len(audio.samples) else "no speech: no samples")
    audio = audio.at(RATE)
    if not (activity := DETECTORS[detector](audio)).any():
        raise NoSpeech("no speech: the detector hears only silence or other sounds")
    return activity, measure_channel(audio, activity, measured)


def runs_of(chunks: np.ndarray, longest_gap: int = 0) -> np.ndarray:
    """(K, 2): the first chunk and the one after the last, of each run among the rising (N,) numbers of chunks."""
    breaks = np.flatnonzero(np.diff(chunks) > 1 + longest_gap)
    return np.column_stack([chunks[np.r_[0, breaks + 1]], chunks[np.r_[breaks, -1]] + 1])


class Speech:
    """Audio whose speech has been found, to be analysed whole or in pieces.

    With `two_bands`, analysers above the lowest rate run only if the sound itself is wide-band. Unless `measured`,
    only the channel's band is found.
    """

    def __init__(
        self, audio: Audio, analysers: Sequence[Analyser], detector: str, two_bands: bool, measured: bool = False
    ) -> None:
        rates = {analyser.rate for analyser in analysers}
        self._needed = min(rates) if two_bands else max(rates)
        if audio.rate < self._needed:
            raise InputError(f"expected a sample rate of {self._needed} Hz or more, found {audio.rate} Hz")
        self._audio, self._analysers, self._measured = audio, analysers, measured
        self.copies = {rate: audio.at(rate) for rate in {RATE, *(rate for rate in rates if rate <= audio.rate)}}
        self.activity, self._channel = find_speech(self.copies[RATE], detector, self._measured)
        self.summaries: Summaries = {}  # of all of it, which the search for voices may leave as a by-product

    @property
    def analysers(self) -> list[Analyser]:
        """Those that can use its band."""
        return [each for each in self._analysers if self._is_wide(self._channel) or each.rate <= self._needed]

    @cached_property
    def digest(self) -> str:
        """Of its samples."""
        return hashlib.sha256(np.ascontiguousarray(self._audio.samples).data).hexdigest()[:32]

    def whole(self, hashed: bool = True) -> Recording:
        """The analysis of all of it. Unless `hashed`, it has no digest, which only serves to find copies."""
        everything, digest = np.array([[0, len(self.activity)]]), self.digest if hashed else ""
        return self._analysed(digest, self.copies.__getitem__, self.activity, self._channel, everything, self.summaries)

    def piece(self, chunks: np.ndarray) -> Recording:
        """Those chunks, by their rising (N,) numbers, as a recording of its own: no other is in its normalisation."""
        if not (activity := self.activity[chunks]).any():
            raise NoSpeech("no speech")
        sound = partial(self.joined, runs := runs_of(chunks))  # cut anew for each use: it may be most of a long file
        channel = measure_channel(sound(RATE), activity, self._measured)
        return self._analysed(self.digest, sound, activity, channel, runs, {})

    def joined(self, runs: np.ndarray, rate: int) -> Audio:
        """(K, 2) runs of chunks, one after another, at the detector's rate or an analyser's."""
        edges = np.rint(runs * CHUNK_SECONDS * rate).astype(int)
        parts = [self.copies[rate].samples[first:end] for first, end in edges]
        return Audio(np.concatenate(parts) if len(parts) > 1 else parts[0], rate)

    def seconds_of(self, runs: np.ndarray) -> np.ndarray:
        """(K, 2) runs of chunks -> the seconds at which they start and end in the file, even for an excerpt of it."""
        seconds = np.minimum(runs * CHUNK_SECONDS, self._audio.seconds)
        return in_file(seconds, self._audio.excerpt) if self._audio.excerpt else seconds

    def _is_wide(self, channel: Channel) -> bool:
        return channel.wide and self._audio.rate >= max(each.rate for each in self._analysers)

    def _analysed(
        self, digest: str, sound: Callable[[int], Audio], activity: np.ndarray, channel: Channel, runs: np.ndarray,
        known: Summaries,
    ) -> Recording:  # fmt: skip
        wide, empty = self._is_wide(channel), np.empty(0, np.float32)
        wanted = [each for each in self._analysers if each not in known and (wide or each.rate <= self._needed)]
        known = known | {each: each.summarise(sound(each.rate), activity) for each in wanted}
        summaries = tuple(known.get(each, empty) for each in self._analysers)
        spoken = [first + np.flatnonzero(self.activity[first:end]) for first, end in runs]
        spans = self.seconds_of(np.array([(own[0], own[-1] + 1) for own in spoken if len(own)]))
        seconds = min(float(activity.sum() * CHUNK_SECONDS), self._audio.seconds)
        return Recording(digest, seconds, wide, channel.measures, summaries, spans)
