"""Speech labels and durations as tables: writing them, and reading those that users bring."""

import logging
from collections.abc import Iterator, Mapping

import numpy as np

from svtk.audio.rttm import Turn, read_rttm, speech_intervals
from svtk.audio.sound import Audio
from svtk.audio.utterances import read_segments
from svtk.errors import InputError, NoSpeech
from svtk.frontend import speech as detector
from svtk.frontend.pipeline import resample
from svtk.frontend.settings import FrontEnd
from svtk.io.files import all_or_nothing
from svtk.io.provenance import Record, require_kind
from svtk.io.tables.reading import Table
from svtk.io.tables.writing import write_table
from svtk.io.text import write_lines
from svtk.stages.audio.recordings import Recordings

SLACK = 3  # frames by which labels made with another frame length, or with Kaldi's --snip-edges=false, may differ
log = logging.getLogger(__name__)


def frame_times(audio: Audio, front_end: FrontEnd, speed: float = 1.0) -> np.ndarray:
    """(T,) the seconds into `audio` at the centre of each of its frames, when it is played `speed` times as fast."""
    samples = len(resample(audio.samples, audio.rate, front_end.sample_rate, speed))
    starts = np.array(front_end.frame_starts(samples))
    return (starts + front_end.frame_samples / 2) * speed / front_end.sample_rate


class FrameLabels:
    """A table of vectors with a 0 or a 1 for each frame, such as Kaldi's vad.scp."""

    def __init__(self, specifier: str, front_end: FrontEnd) -> None:
        self._table, self._front_end = Table(specifier, ragged=True), front_end
        require_kind(self._table, "speech")
        self._table.keys()  # so that a damaged table is not taken for a bad utterance

    def at(self, key: str, audio: Audio, times: np.ndarray) -> np.ndarray:
        """(T,) whether the utterance `key`, whose audio this is, has speech at these seconds."""
        labels, front_end = self._table[key], self._front_end
        if labels.ndim != 1 or not ((labels == 0) | (labels == 1)).all():
            raise InputError(f"{self._table.name}: expected a vector of 0 and 1, one for each frame")
        starts = front_end.frame_starts(round(audio.seconds * front_end.sample_rate))
        frames = len(starts)
        if not len(labels) or abs(len(labels) - frames) > SLACK:
            raise InputError(
                f"{self._table.name}: expected a label for each of {frames} frames, found {len(labels)}; "
                "were they made from other audio, or with another frame shift?"
            )
        numbers = (times * front_end.sample_rate - front_end.frame_samples / 2 - starts.start) / starts.step
        places = np.rint(numbers).astype(int) + int((len(labels) - frames) / 2)  # surplus labels lie at both ends
        return labels.take(places, mode="clip") == 1


class TurnLabels:
    """An RTTM file. Every speaker's turns in a recording are speech."""

    def __init__(self, path: str, recordings: Recordings, segments: str | None) -> None:
        self._path, self._utterances = path, recordings.utterances
        self._recording = {key: line.split()[0] for key, line in read_segments(segments).items()} if segments else {}
        self._turns: dict[str, list[Turn]] = {}
        for turn in read_rttm(path):
            self._turns.setdefault(turn.recording, []).append(turn)

    def at(self, key: str, audio: Audio, times: np.ndarray) -> np.ndarray:
        """(T,) whether the utterance `key` has speech at these seconds from its start."""
        recording, utterance = self._recording.get(key, key), self._utterances[key]
        turns = self._turns.get(recording, [])
        # Channel 1 alone may stand for a mix, so channels count only where there are turns on another.
        if utterance.source.channel is not None and any(turn.channel for turn in turns):
            turns = [turn for turn in turns if turn.channel in (None, utterance.source.channel)]
        if not turns:
            raise NoSpeech(f"no speech: {self._path} has no turn in the recording {recording!r}")
        edges = np.ravel(speech_intervals(turns)[recording])
        return np.searchsorted(edges, times + utterance.start, side="right") % 2 == 1


def open_labels(
    speech: str | None, recordings: Recordings, segments: str | None, front_end: FrontEnd
) -> FrameLabels | TurnLabels | None:
    """The labels that `speech` names: a table specifier, or else an RTTM file."""
    if not speech:
        return None
    if speech.startswith(("ark:", "ark,", "scp:", "scp,")):
        return FrameLabels(speech, front_end)
    if speech.endswith((".scp", ".ark")):
        raise InputError(f"expected RTTM or a table specifier, found {speech!r}: write {speech[-3:]}:{speech}")
    return TurnLabels(speech, recordings, segments)


def write_seconds(path: str | None, seconds: Mapping[str, float]) -> None:
    """Write `key seconds` lines, as in Kaldi's utt2dur, if there is a path."""
    if path:
        write_lines(path, (f"{key} {round(value, 4)}" for key, value in seconds.items()))


@all_or_nothing()
def detect_speech(
    wavs: str, labels: str, front_end: FrontEnd, *,
    segments: str | None = None, speech: str | None = None, skip_bad: bool = False,
    write_utt2dur: str | None = None, write_utt2speech: str | None = None,
) -> None:  # fmt: skip
    """Write the table `labels`: 1 for each frame that `front_end` keeps, or that `speech` labels, and else 0.

    As in Kaldi, an utterance with no speech gets zeros. The two lists have the seconds of audio and of speech.
    """
    recordings = Recordings.open(wavs, segments, skip_bad)
    given = open_labels(speech, recordings, segments, front_end)
    durations, spoken = {}, {}

    def label(key: str, audio: Audio) -> Iterator[tuple[str, np.ndarray]]:
        times = frame_times(audio, front_end)
        try:
            mask = given.at(key, audio, times) if given else detector.detect_speech(audio, front_end)
        except NoSpeech as error:
            log.warning("%r: %s", key, error)
            mask = np.zeros(len(times), bool)
        durations[key], spoken[key] = audio.seconds, mask.sum() * front_end.shift_samples / front_end.sample_rate
        yield key, mask.astype(np.float32)

    write_table(labels, Record("speech", front_end.record()), recordings.map(label))
    write_seconds(write_utt2dur, durations)
    write_seconds(write_utt2speech, spoken)
