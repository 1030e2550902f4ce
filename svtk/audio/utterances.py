"""wav.scp and segments: which stretch of which audio each utterance is."""

import threading
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from svtk.audio.excerpts import MAX_OVERSHOOT
from svtk.audio.reading import read_audio
from svtk.audio.rttm import as_segments, is_rttm, read_rttm
from svtk.audio.source import Source
from svtk.errors import InputError, located
from svtk.io.files import is_command, note_input, permit_command
from svtk.io.ledger import state_of
from svtk.io.text import Report, parse_number, read_map, refuse

_CHANNELS = {str(n): n for n in range(64)} | {"a": 0, "b": 1}


class _Latest(threading.local):
    """The recording that this thread last cut a segment from, so that its other segments need no more decoding.

    It is kept only for the very wav.scp entry that it was read for, and only while the caller holds that entry.
    """

    def __init__(self) -> None:
        self._key: object = None
        self._channels: WeakKeyDictionary[Source, dict[int | None, tuple[np.ndarray, int]]] = WeakKeyDictionary()

    def read(self, entry: Source, source: Source) -> tuple[np.ndarray, int]:
        if not is_command(source.path):
            note_input(source.path)
        elif not source.typed:
            permit_command(source.path)
        key = id(entry), source.path, source.track, state_of(source.path)
        if key != self._key:
            self._key = key
            self._channels.clear()
        channels = self._channels.setdefault(entry, {})
        if source.channel not in channels:
            channels[source.channel] = read_audio(source)
        return channels[source.channel]


_latest = _Latest()


@dataclass(frozen=True)
class Utterance:
    """A stretch of one channel of a recording, or some turns within that stretch."""

    source: Source
    start: float = 0.0  # seconds
    end: float | None = None
    entry: Source | None = field(default=None, compare=False, repr=False)  # in wav.scp, if this is a segment of it
    turns: tuple["Utterance", ...] = ()  # if there are any, what lies between them is left out

    def span(self, frames: int, rate: int) -> slice:
        """Which samples these are, of a recording of `frames` samples at `rate` Hz."""
        duration = frames / rate
        if (self.start and self.start >= duration) or (self.end or 0) > duration + MAX_OVERSHOOT:
            raise InputError(
                f"the segment {self.start:g}-{self.end or -1:g} s is outside a recording of {duration:g} s"
            )
        return slice(round(self.start * rate), None if self.end is None else round(self.end * rate))

    def read(self, enough: int | None = None) -> tuple[np.ndarray, int]:
        """(N,) float32 samples on the 16-bit scale, and their rate. `enough` is `read_audio`'s, for a whole file."""
        if self.entry is None and self.start == 0 and self.end is None:
            return read_audio(self.source, np.float32, enough)
        samples, rate = read_audio(self.source) if self.entry is None else _latest.read(self.entry, self.source)
        if self.turns:  # by a mask, since one speaker's turns may overlap
            spoken = np.zeros(len(samples), bool)
            for turn in self.turns:
                spoken[turn.span(len(samples), rate)] = True
            return samples[spoken].astype(np.float32), rate
        return samples[self.span(len(samples), rate)].astype(np.float32), rate


def parse_segment(value: str, recordings: dict[str, Source]) -> Utterance:
    """`recording start end [channel]`, where an end of -1 is the recording's."""
    fields = value.split()
    if len(fields) not in (3, 4):
        raise InputError(f"expected `utterance recording start end [channel]`, found {value!r} after the id")
    if fields[0] not in recordings:
        raise InputError(f"the recording {fields[0]!r} is not in wav.scp")
    source, start, end = recordings[fields[0]], parse_number(fields[1]), parse_number(fields[2])
    if start < 0 or (end <= start and end != -1):
        raise InputError(f"expected 0 <= start < end, or an end of -1, found {start:g} and {end:g}")
    if len(fields) == 4:
        channel = _CHANNELS.get(fields[3].lower())
        if channel is None or (source.channel is not None and channel):
            raise InputError(f"expected a channel that the wav.scp line gives, counted from 0, found {fields[3]!r}")
        source = replace(source, channel=channel) if source.channel is None else source
    return Utterance(source, start, None if end == -1 else end, recordings[fields[0]])


def read_segments(path: str, report: Report = refuse) -> dict[str, str]:
    """Each utterance's `recording start end [channel]`, from Kaldi's segments file or from RTTM."""
    if not is_rttm(path):
        return read_map(path, report)
    turns = read_rttm(path)
    with located(path):
        return as_segments(turns)


def read_utterances(wav_scp: str, segments: str | None = None) -> dict[str, Utterance]:
    """The utterances of a segments or RTTM file, or with none, one for each line of wav.scp."""
    recordings = {key: Source.parse(value) for key, value in read_map(wav_scp).items()}
    if segments is None:
        return {key: Utterance(source) for key, source in recordings.items()}
    utterances = {}
    for key, value in read_segments(segments).items():
        with located(f"{segments}: key {key!r}"):
            utterances[key] = parse_segment(value, recordings)
    return utterances
