"""Measuring an RTTM file against a reference."""

import logging
from collections import defaultdict
from typing import Any

from svtk.audio.rttm import read_rttm, read_uem
from svtk.errors import InputError, some
from svtk.metrics.diarization import DiarizationErrors, diarization_errors

log = logging.getLogger(__name__)


def _name(recording: str, channel: int | None) -> str:
    """Channel 1 is also how diarizers write a mix of all channels, so only a later one is named."""
    return f"{recording}:{channel + 1}" if channel else recording


def _by_recording(path: str) -> dict[str, list[tuple[float, float, str]]]:
    turns = defaultdict(list)
    for turn in read_rttm(path):
        turns[_name(turn.recording, turn.channel)].append((turn.start, turn.end, turn.speaker))
    return dict(turns)


def _regions(path: str) -> dict[str, list[tuple[float, float]]]:
    regions = defaultdict(list)
    for recording, channel, start, end in read_uem(path):
        regions[_name(recording, channel)].append((start, end))
    return dict(regions)


def evaluate_rttm(
    reference: str, hypothesis: str, *, collar: float = 0.0, skip_overlap: bool = False, uem: str | None = None
) -> dict[str, Any]:
    """The figures of all recordings together, and of each under `by_recording`.

    The recordings are those of `uem`, or else of the reference. One that the hypothesis lacks is all missed.
    """
    truth, found = _by_recording(reference), _by_recording(hypothesis)
    regions = _regions(uem) if uem else dict.fromkeys(truth)
    if not uem and (unknown := sorted(found.keys() - truth.keys())):
        raise InputError(
            f"{hypothesis}: the reference has no recording {some(unknown)}; it has {some(truth)}. Make the ids agree, "
            "or choose the recordings with --uem"
        )
    if silent := sorted((regions.keys() & truth.keys()) - found.keys()):
        log.warning("%s has no turns of %s, so all of that speech counts as missed", hypothesis, some(silent))
    errors = {
        name: diarization_errors(truth.get(name, ()), found.get(name, ()), collar, skip_overlap, regions[name])
        for name in sorted(regions)
    }
    if not any(each.speech for each in errors.values()):
        raise InputError(f"{reference}: expected speech to score, found none")
    total = DiarizationErrors(*map(sum, zip(*errors.values(), strict=True)))
    counts = {name: [len({turn[2] for turn in own.get(name, ())}) for own in (truth, found)] for name in errors}
    return total.percentages() | {
        "counted_rightly_percent": 100 * sum(true == guessed for true, guessed in counts.values()) / len(counts),
        "speech_seconds": total.speech,
        "collar": collar,
        "by_recording": {
            name: each.percentages() | {"speakers": counts[name][0], "found_speakers": counts[name][1]}
            for name, each in errors.items()
        },
    }


def summary_lines(figures: dict[str, Any]) -> list[str]:
    """The figures of `evaluate_rttm`, for people."""
    recordings = len(figures["by_recording"])
    return [
        "DER: {der_percent:.2f}% (missed {missed_percent:.2f}%, false alarm {false_alarm_percent:.2f}%, "
        "confused {confused_percent:.2f}%)".format_map(figures),
        f"JER: {figures['jer_percent']:.2f}%",
        f"speakers counted rightly: {figures['counted_rightly_percent']:.1f}% of {recordings} recordings",
        f"scored: {figures['speech_seconds']:.1f} s of speech, with a collar of {figures['collar']:g} s",
    ]
