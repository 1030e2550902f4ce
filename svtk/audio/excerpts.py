"""Parts of a recording, named after an @: seconds, as in `call.wav@5-20,1:02-1:30`, or a speaker of an RTTM file."""

import logging
import math
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from svtk.audio.rttm import Turn, read_rttm, rttm_name, speech_intervals
from svtk.audio.source import Source
from svtk.errors import InputError, located, some

MAX_OVERSHOOT = 0.5  # seconds that a segment may run past its recording, as in Kaldi
_TIME = r"(?:\d+:){0,2}\d+(?:\.\d*)?"
log = logging.getLogger(__name__)


def _seconds(time: str) -> float:
    """From `[[hours:]minutes:]seconds`."""
    return sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":"))))


def _ranges(text: str) -> list[Turn]:
    """From `START-END,...`, where a missing end is the recording's."""
    turns = []
    for part in text.split(","):
        if not (match := re.fullmatch(f"({_TIME})-({_TIME})?", part)):
            raise InputError(f"expected START-END in seconds, such as 5-20.5 or 1:05-1:30, found {part!r}")
        turns.append(Turn("", None, _seconds(match[1]), _seconds(match[2]) if match[2] else math.inf, ""))
        if turns[-1].end <= turns[-1].start:
            raise InputError(f"expected a range that ends after its start, found {part!r}")
    return turns


def _speaker(source: Source, text: str) -> tuple[list[Turn], int | None]:
    """The turns of `[RTTM:]SPEAKER`, and their side. By default the RTTM is named as the audio, and beside it."""
    path, _, speaker = text.rpartition(".rttm:")
    turns = read_rttm(path := f"{path}.rttm" if path else str(Path(source.path).with_suffix(".rttm")))
    recordings, own = sorted({turn.recording for turn in turns}), rttm_name(Path(source.path).stem)
    if own in recordings:
        turns = [turn for turn in turns if turn.recording == own]
    elif len(recordings) == 1:
        log.warning("%s calls its recording %r, which is taken to be %s", path, recordings[0], source.path)
    else:
        raise InputError(f"{path} has no recording {own!r}; it has {some(recordings)}")
    sided = any(turn.channel for turn in turns)  # channel 1 alone is how diarizers write a mix
    speakers = sorted({turn.speaker for turn in turns})
    turns = [turn for turn in turns if turn.speaker == rttm_name(speaker)]
    if sided and source.channel is not None:
        turns = [turn for turn in turns if turn.channel == source.channel]
    if not turns:
        raise InputError(f"{path} has no turns of {speaker!r} in this audio; its speakers are {some(speakers, 10)}")
    if len(channels := {turn.channel for turn in turns} if sided else {source.channel}) > 1:
        raise InputError(f"{speaker!r} has turns on several channels: name a side before the @, such as :A")
    return turns, channels.pop()


def named_excerpt(name: str) -> Source | None:
    """The source that `FILE@RANGES` or `FILE@[RTTM:]SPEAKER` names. None if `name` is a file, or starts with none."""
    for match in () if os.path.lexists(Source.split(name).path) else re.finditer("@", name):
        if os.path.isfile((source := Source.split(name[: match.start()])).path):
            with located(name):
                timed = re.fullmatch(r"[\d.:,]*-[\d.:,-]*", text := name[match.end() :])
                turns, channel = (_ranges(text), source.channel) if timed else _speaker(source, text)
            (spans,) = speech_intervals(turns).values()
            return replace(source, channel=channel, excerpt=tuple(spans), label=name)
    return None


def cut(samples: np.ndarray, rate: int, spans: tuple[tuple[float, float], ...]) -> np.ndarray:
    """The samples of these sorted and disjoint (start, end) seconds, joined."""
    seconds, (start, end) = len(samples) / rate, spans[-1]
    if start >= seconds + MAX_OVERSHOOT or spans[0][0] >= seconds or seconds + MAX_OVERSHOOT < end < math.inf:
        raise InputError(f"the range {start:g}-{end:g} s is outside a recording of {seconds:.2f} s")
    return np.concatenate([samples[round(start * rate) : round(min(end, seconds) * rate)] for start, end in spans])


def in_file(stretches: np.ndarray, spans: tuple[tuple[float, float], ...]) -> np.ndarray:
    """(K, 2) seconds of what `cut` joined -> the same stretches as seconds of the file, parted at each join."""
    starts, ends = np.array(spans).T
    joins = np.append(0, np.cumsum(ends - starts))
    parts = stretches[:, None].clip(joins[:-1, None], joins[1:, None]) + (starts - joins[:-1])[:, None]
    return parts[parts[..., 1] > parts[..., 0] + 1e-6]
