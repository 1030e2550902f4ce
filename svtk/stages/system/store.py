"""The commands of a speaker store: from the names that a user typed to the lines that they read."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict

from svtk.audio.reading import sharing_pipes
from svtk.audio.source import Source
from svtk.errors import InputError
from svtk.io.ids import ENDINGS
from svtk.io.text import write_lines
from svtk.metrics.detection import Costs
from svtk.stages.audio.arguments import expand_audio
from svtk.stages.system.printing import Result, report, seconds_text, shown, stretch_lines
from svtk.system.store.identification import Identification
from svtk.system.store.speakers import Speaker
from svtk.system.store.store import Store
from svtk.system.verdict import DIFFERENT, other_voice_notes, threshold_for


def enroll(
    store: str,
    name: str,
    audio: Sequence[str],
    *,
    system: str | None,
    min_speech: float | None,
    weigh: bool = True,
    force: bool = False,
    as_json: bool = False,
) -> None:
    """Add audio to a speaker of a store. Either may be new."""
    if os.path.isfile(name) and name.lower().endswith(ENDINGS):
        raise InputError(f"expected the speaker's name before the audio, found the file {name!r}")
    with sharing_pipes():
        sources = expand_audio(audio)
        speaker = Store(store, system).enroll(name, sources, min_speech=min_speech, weigh=weigh, force=force)
    _print_speaker(speaker, as_json)


def _print_speaker(speaker: Speaker, as_json: bool) -> None:
    notes = [shown(f"note: {note}") for note in (*speaker.notes, *other_voice_notes(speaker.other_voices))]
    lines = [_speaker_line(speaker), *notes, *stretch_lines(speaker.other_voices)]
    write_lines("-", [json.dumps(asdict(speaker), indent=1)] if as_json else lines)


def rename_speaker(store: str, old: str, new: str, *, merge: bool, force: bool, as_json: bool) -> None:
    """Rename a speaker, or merge them into another, and print the result."""
    _print_speaker(Store(store).rename(old, new, merge=merge, force=force), as_json)


def remove_recording(store: str, name: str, numbers: Sequence[int], *, as_json: bool) -> None:
    """Delete some of a speaker's recordings, and print what remains."""
    _print_speaker(Store(store).remove_recording(name, *numbers), as_json)


def list_recordings(store: str, name: str, *, as_json: bool) -> None:
    """Print a speaker's recordings."""
    recordings, lines = Store(store).recordings(name), []
    for each in recordings:
        ratio = "" if each.llr is None else f", log-likelihood ratio {each.llr:.2f} against the others"
        lines.append(f"{each.number}: {each.speech_seconds:.1f} s of speech{ratio}")
    write_lines("-", [json.dumps(list(map(asdict, recordings)), indent=1)] if as_json else lines)


def _identification_lines(result: Result) -> list[str]:
    if result["error"]:
        return [f"{shown(result['file'])}: no result"]
    # That nobody passes does not show that the voice is new.
    nobody = "a stranger" if result["llr"] is None or result["llr"] <= DIFFERENT else "nobody passes"
    answer = result["speaker"] or {"stranger": nobody, None: "no decision"}.get(result["decision"], "ambiguous")
    figures = {"log-likelihood ratio": result["llr"], "threshold": result["threshold"]}
    about = ", ".join(f"{name} {value:.2f}" for name, value in figures.items() if value is not None)
    lines = [f"{result['file']}: {answer}" + (f" ({about})" if about else "")]
    if result["closest"] and not result["speaker"]:
        lines.append("  closest: " + ", ".join(f"{each['speaker']} {each['llr']:.2f}" for each in result["closest"]))
    for number, voice in enumerate(result["voices"], 1) if len(result["voices"]) > 1 else ():
        lines.append(f"  voice {number}: {voice['speaker'] or 'not named'}, {seconds_text(voice['stretches'])}")
    return list(map(shown, lines + [f"  note: {note}" for note in result["notes"]]))


def identify(
    store: str,
    audio: Sequence[str],
    *,
    system: str | None,
    costs: Costs,
    threshold: float | None,
    min_speech: float | None,
    as_json: bool,
) -> None:
    """Print who speaks in each file."""
    threshold_for(costs, threshold)  # a fault of the options or the store is told once, not for each file
    opened = Store(store, system)
    opened.system  # noqa: B018

    def judge(test: Source) -> Result:
        return asdict(opened.identify(test, costs=costs, threshold=threshold, min_speech=min_speech))

    with sharing_pipes():
        report(expand_audio(audio), judge, asdict(Identification()), None if as_json else _identification_lines)


def _speaker_line(speaker: Speaker) -> str:
    recordings = f"{speaker.recordings} recording{'s' * (speaker.recordings > 1)}"
    doubt = "; some sounds like someone else" if speaker.other_voices else ""
    return f"{shown(speaker.name)}: {speaker.speech_seconds:.1f} s of speech in {recordings}{doubt}"


def list_speakers(store: str, *, as_json: bool) -> None:
    """Print a store's speakers."""
    speakers = Store(store).speakers()
    write_lines("-", [json.dumps(list(map(asdict, speakers)), indent=1)] if as_json else map(_speaker_line, speakers))
