"""`verify`: from the names that a user typed to the lines that they read."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields

from svtk.audio.reading import sharing_pipes
from svtk.audio.source import Source
from svtk.io.text import write_lines
from svtk.metrics.detection import Costs
from svtk.stages.audio.arguments import expand_audio, is_collection
from svtk.stages.system.printing import Result, report, seconds_text, shown, stretch_lines
from svtk.stages.system.record import checksum, comparison_record
from svtk.system.folder import load_system, system_digest
from svtk.system.store.store import Store
from svtk.system.system import NamedSide, System
from svtk.system.verdict import Stretch, Verdict, threshold_for

_FINDINGS = {
    "same": "the evidence says that this is one speaker",
    "different": "the evidence says that these are two speakers",
    "inconclusive": "these recordings cannot tell",
}


def _verdict_lines(result: Result, basis: str) -> list[str]:
    if result["calibrated"]:
        score = f"log-likelihood ratio: {result['llr']:.4f}"
    else:
        score = f"score: {result['score']:.4f} (uncalibrated: the system had no dev set)"
    decision = f"{result['decision']} (threshold {result['threshold']:.2f}{basis})" if result["decision"] else "none"
    speech = f"speech: {result['enroll_speech_seconds']:.1f} s enrolled, {result['test_speech_seconds']:.1f} s tested"
    notes, others = [f"note: {note}" for note in result["notes"]], [Stretch(**each) for each in result["other_voices"]]
    finding = [f"finding: {result['finding']} ({_FINDINGS[result['finding']]})"] if result["finding"] else []
    times = [f"best-matching voice: {seconds_text(result['test_stretches'])}"] if result["test_voices"] > 1 else []
    return [*finding, score, f"decision: {decision}", speech, *notes, *times, *stretch_lines(others)]


def known_speaker(
    system: str | None,
    enroll: Sequence[Source],
    store: str | None,
    speaker: str | None,
    min_speech: float | None,
    weigh: bool,
) -> tuple[System, NamedSide]:
    """The system, and the model of a store's speaker or else of the audio `enroll`."""
    if store is None or speaker is None:
        return (loaded := load_system(system)), loaded.enrolment(enroll, min_speech=min_speech, weigh=weigh)
    return (opened := Store(store, system)).system, opened.enrolment(speaker)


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
        filed = {"sha256": checksum(test)} | record if as_json else {}
        return {"calibrated": verdict.llr is not None} | asdict(verdict) | filed

    def show(result: Result) -> list[str]:
        lines = ["no result"] if result["error"] else _verdict_lines(result, basis)
        return [f"test: {shown(result['file'])}", *lines, ""]

    sources, enrolled, record = expand_audio(tests), expand_audio(enroll), {}
    with sharing_pipes():
        loaded, known = known_speaker(system, enrolled, store, speaker, min_speech, weigh)
        if as_json:
            digest = Store(store).system_digest() if store else system_digest(system)
            record = comparison_record(known, enrolled, digest, costs if threshold is None else None)
        if len(tests) == 1 and not is_collection(tests[0]):
            result = {"file": tests[0]} | judge(sources[0]) | {"error": None}
            write_lines("-", [json.dumps(result, indent=1)] if as_json else _verdict_lines(result, basis))
        else:
            blank: Result = {"calibrated": bool(loaded.calibrations)} | {field.name: None for field in fields(Verdict)}
            blank |= {"notes": (), "other_voices": (), "test_stretches": (), "sha256": None} | record
            report(sources, judge, blank, None if as_json else show)
