"""The everyday commands: from the names that a user typed to the lines that they read."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from itertools import groupby
from typing import Any

from svtk.audio.reading import sharing_pipes
from svtk.audio.source import Source
from svtk.errors import InputError
from svtk.io.files import is_command
from svtk.io.ids import ENDINGS
from svtk.io.text import write_lines
from svtk.metrics.detection import Costs
from svtk.system.folder import load_system
from svtk.system.store.identification import Identification
from svtk.system.store.store import Speaker, Store
from svtk.system.verdict import Stretch, Verdict, other_voice_notes, threshold_for

Result = dict[str, Any]
_FINDINGS = {
    "same": "the evidence says that this is one speaker",
    "different": "the evidence says that these are two speakers",
    "inconclusive": "these recordings cannot tell",
}
log = logging.getLogger(__name__)


def _source(word: str) -> Source:
    """A file, `-` or `command |`, with or without a side. A pattern such as * may have put a file's name here."""
    sided = word[-2:].upper() in (":A", ":B") and not os.path.lexists(word)
    name = word[:-2] if sided else word
    if is_command(name) and os.path.lexists(name):
        raise InputError(f"{name!r} is a file with the name of a command: rename it")
    source = Source(name, "AB".index(word[-1].upper())) if sided else Source.parse(name)
    return Source(source.path, source.channel, typed=True)


def _shown(text: str) -> str:
    """A name stays on its line, and cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _report(
    files: Sequence[str], judge: Callable[[Source], Result], blank: Result, show: Callable[[Result], list[str]] | None
) -> None:
    """Print each file's result with `show`, or all as JSON. A file that has none fails the stage, after the others."""
    results = []
    for file in files:
        try:
            results.append({"file": file} | judge(_source(file)) | {"error": None})
        except InputError as error:
            log.error("%s", error)
            results.append({"file": file} | blank | {"error": str(error)})
        if show:
            write_lines("-", show(results[-1]))
    if not show:
        write_lines("-", [json.dumps(results, indent=1)])
    if failed := sum(1 for result in results if result["error"]):
        raise InputError(f"no result for {failed} of {len(files)} files")


def _stretch_lines(stretches: Sequence[Stretch]) -> list[str]:
    """A line for each recording, with the seconds that sound like someone else."""
    lines = []
    for (number, file), own in groupby(stretches, lambda each: (each.recording, each.file)):
        spans = ", ".join(f"{each.start:.1f}-{each.end:.1f}" for each in own)
        lines.append(f"someone else: {spans} s of {_shown(file or f'recording {number}')}")
    return lines


def _verdict_lines(result: Result, basis: str) -> list[str]:
    if result["calibrated"]:
        score = f"log-likelihood ratio: {result['llr']:.4f}"
    else:
        score = f"score: {result['score']:.4f} (uncalibrated: the system had no dev set)"
    decision = f"{result['decision']} (threshold {result['threshold']:.2f}{basis})" if result["decision"] else "none"
    speech = f"speech: {result['enroll_speech_seconds']:.1f} s enrolled, {result['test_speech_seconds']:.1f} s tested"
    notes, others = [f"note: {note}" for note in result["notes"]], [Stretch(**each) for each in result["other_voices"]]
    finding = [f"finding: {result['finding']} ({_FINDINGS[result['finding']]})"] if result["finding"] else []
    return [*finding, score, f"decision: {decision}", speech, *notes, *_stretch_lines(others)]


def verify(
    system: str | None,
    enroll: Sequence[str],
    tests: Sequence[str],
    *,
    store: str | None,
    speaker: str | None,
    costs: Costs,
    threshold: float | None,
    min_speech: float | None,
    as_json: bool,
    weigh: bool = True,
) -> None:
    """Print a verdict for each test, against the audio `enroll` or else a store's speaker."""
    least, basis = threshold_for(costs, threshold), f" for {costs}" if threshold is None else ""

    def judge(test: Source) -> Result:
        verdict = loaded.verdict(known, loaded.test_side(test, min_speech=min_speech), least)
        return {"calibrated": verdict.llr is not None} | asdict(verdict)

    def show(result: Result) -> list[str]:
        lines = ["no result"] if result["error"] else _verdict_lines(result, basis)
        return [f"test: {_shown(result['file'])}", *lines, ""]

    with sharing_pipes():
        if store is None or speaker is None:
            loaded = load_system(system)
            known = loaded.enrolment(list(map(_source, enroll)), min_speech=min_speech, weigh=weigh)
        else:
            opened = Store(store, system)
            loaded, known = opened.system, opened.enrolment(speaker)
        if len(tests) == 1:
            result = {"file": tests[0]} | judge(_source(tests[0])) | {"error": None}
            write_lines("-", [json.dumps(result, indent=1)] if as_json else _verdict_lines(result, basis))
        else:
            blank = {"calibrated": bool(loaded.calibrations)} | {field.name: None for field in fields(Verdict)}
            _report(tests, judge, blank | {"notes": (), "other_voices": ()}, None if as_json else show)


def enroll(
    store: str,
    name: str,
    audio: Sequence[str],
    *,
    system: str | None,
    min_speech: float | None,
    weigh: bool = True,
    as_json: bool = False,
) -> None:
    """Add audio to a speaker of a store. Either may be new."""
    if os.path.isfile(name) and name.lower().endswith(ENDINGS):
        raise InputError(f"expected the speaker's name before the audio, found the file {name!r}")
    with sharing_pipes():
        speaker = Store(store, system).enroll(name, list(map(_source, audio)), min_speech=min_speech, weigh=weigh)
    notes = [f"note: {note}" for note in other_voice_notes(speaker.other_voices)]
    lines = [_speaker_line(speaker), *notes, *_stretch_lines(speaker.other_voices)]
    write_lines("-", [json.dumps(asdict(speaker), indent=1)] if as_json else lines)


def _identification_lines(result: Result) -> list[str]:
    if result["error"]:
        return [f"{_shown(result['file'])}: no result"]
    answer = result["speaker"] or {"stranger": "a stranger", None: "no decision"}.get(result["decision"], "ambiguous")
    figures = {"log-likelihood ratio": result["llr"], "threshold": result["threshold"]}
    about = ", ".join(f"{name} {value:.2f}" for name, value in figures.items() if value is not None)
    lines = [f"{result['file']}: {answer}" + (f" ({about})" if about else "")]
    return list(map(_shown, lines + [f"  note: {note}" for note in result["notes"]]))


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
        _report(audio, judge, asdict(Identification()), None if as_json else _identification_lines)


def _speaker_line(speaker: Speaker) -> str:
    recordings = f"{speaker.recordings} recording{'s' * (speaker.recordings > 1)}"
    doubt = "; some sounds like someone else" if speaker.other_voices else ""
    return f"{_shown(speaker.name)}: {speaker.speech_seconds:.1f} s of speech in {recordings}{doubt}"


def list_speakers(store: str, *, as_json: bool) -> None:
    """Print a store's speakers."""
    speakers = Store(store).speakers()
    write_lines("-", [json.dumps(list(map(asdict, speakers)), indent=1)] if as_json else map(_speaker_line, speakers))
