"""RTTM, the list of who speaks when that diarisation writes, as segments and as speech intervals."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from svtk.errors import InputError, located
from svtk.io.files import is_stream
from svtk.io.text import parse_number, read_lines

_LINE = "SPEAKER recording channel start duration <NA> <NA> speaker <NA> <NA>"
_OTHER_TYPES = {
    "SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER", "EDIT", "IP",
    "SU", "CB", "A/P",
}  # fmt: skip
_CHANNELS = {str(n + 1): n for n in range(64)} | {"A": 0, "B": 1, "0": None, "<NA>": None, "NA": None}


class Turn(NamedTuple):
    """One SPEAKER line."""

    recording: str
    channel: int | None  # RTTM's channel 1, or side A, is 0; None where the line gives 0 or <NA>
    start: float  # seconds
    end: float
    speaker: str


def _fields(line: str) -> list[str]:
    """A line's fields, with its type in capitals. As in NIST's md-eval, a line that starts with # or ; has none."""
    fields = [] if line.startswith(("#", ";")) else line.partition(";;")[0].split()
    return [field.upper() for field in fields[:1]] + fields[1:]


def is_rttm(path: str) -> bool:
    """Whether a list is RTTM, by its ending or else by its first line. A pipe is never read to find out."""
    if path.lower().endswith(".rttm"):
        return True
    if is_stream(path):
        return False
    fields = next((fields for _, line in read_lines(path) if (fields := _fields(line))), [])
    return len(fields) > 5 and (fields[0] == "SPEAKER" or fields[0] in _OTHER_TYPES)


def _parse_turn(fields: list[str]) -> Turn:
    # Older files lack the last field. More fields mean a name with a blank, which would be cut to another's.
    if fields[0] != "SPEAKER" or not 8 <= len(fields) <= 10:
        raise InputError(f"expected `{_LINE}`, found {' '.join(fields)[:80]!r}")
    if fields[2].upper() not in _CHANNELS:
        raise InputError(f"expected a channel such as 1 or 2, found {fields[2]!r}")
    start, duration = parse_number(fields[3]), parse_number(fields[4])
    if not (0 <= start < 1e9 and 0 <= duration < 1e9):
        raise InputError(f"expected a start and a duration of 0 s or more, found {start:g} and {duration:g}")
    return Turn(fields[1], _CHANNELS[fields[2].upper()], start, round(start + duration, 6), fields[7])


def read_rttm(path: str) -> list[Turn]:
    """The turns in the file's order. Comments, lines of other types and turns of no length are left out."""
    turns = []
    for number, line in read_lines(path):
        if (fields := _fields(line)) and fields[0] not in _OTHER_TYPES:
            with located(f"{path}:{number}"):
                turns.append(_parse_turn(fields))
    return [turn for turn in turns if turn.end > turn.start]


def read_uem(path: str) -> list[tuple[str, int | None, float, float]]:
    """The stretches to score, from NIST's `recording channel start end` lines. Channels are as in a `Turn`."""
    regions = []
    for number, line in read_lines(path):
        if line.startswith(("#", ";")):
            continue
        with located(f"{path}:{number}"):
            if len(fields := line.split()) != 4 or fields[1].upper() not in _CHANNELS:
                raise InputError(f"expected `recording channel start end`, found {line[:80]!r}")
            if not 0 <= (start := parse_number(fields[2])) <= (end := parse_number(fields[3])):
                raise InputError(f"expected 0 <= start <= end, found {fields[2]} and {fields[3]}")
        regions.append((fields[0], _CHANNELS[fields[1].upper()], start, end))
    return regions


def rttm_name(name: str) -> str:
    """A name as one field. RTTM has no quotes, so its blanks become `_`."""
    return "_".join(name.replace(";;", ";_").split())


def rttm_line(turn: Turn) -> str:
    """A SPEAKER line, in milliseconds' precision."""
    recording, speaker = rttm_name(turn.recording), rttm_name(turn.speaker)
    times = f"{turn.start:.3f} {turn.end - turn.start:.3f}"
    return f"SPEAKER {recording} {(turn.channel or 0) + 1} {times} <NA> <NA> {speaker} <NA> <NA>"


def as_segments(turns: list[Turn]) -> dict[str, str]:
    """Each turn's line of a segments file, under the id `recording-speaker-start-end`, in milliseconds.

    Diarisers write channel 1 for a mix of all channels, so it means side A only in a recording that has turns on
    another channel too. There the id has the channel as well: `recording-2-speaker-start-end`.
    """
    sided = {turn.recording for turn in turns if turn.channel}
    segments: dict[str, str] = {}
    for recording, channel, start, end, speaker in turns:
        name, line = recording, f"{recording} {start} {end}"
        if recording in sided:
            if channel is None:
                raise InputError(f"the turns of {recording!r} must count channels from 1, found 0 or <NA>")
            name, line = f"{name}-{channel + 1}", f"{line} {channel}"
        key = f"{name}-{speaker}-{round(1000 * start):08d}-{round(1000 * end):08d}"
        if segments.setdefault(key, line) != line:
            raise InputError(f"two different turns have the id {key!r}")
    return segments


def speech_intervals(turns: Iterable[Turn]) -> dict[str, list[tuple[float, float]]]:
    """For each recording, the sorted and disjoint (start, end) in seconds where any of these turns has speech."""
    intervals: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    for turn in sorted(turns, key=lambda turn: turn.start):
        spans = intervals[turn.recording]
        if spans and turn.start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], turn.end)
        else:
            spans.append((turn.start, turn.end))
    return dict(intervals)
