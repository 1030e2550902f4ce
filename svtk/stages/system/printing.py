"""Printing the everyday commands' results, as lines or as JSON."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from svtk.audio.source import Source
from svtk.errors import InputError
from svtk.io.files import is_stream, note_input
from svtk.io.text import write_lines
from svtk.jobs.local import allowed_cores
from svtk.jobs.streaming import forked_map
from svtk.system.verdict import Stretch

Result = dict[str, Any]
log = logging.getLogger(__name__)


def shown(text: str) -> str:
    """A name stays on its line, and cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _judged(files: Sequence[Source], judge: Callable[[Source], Result]) -> Iterator[Result | str]:
    """Each file's result, or why it has none, in their order. Files are shared among the cores; pipes are not."""

    def attempt(file: Source) -> Result | str:
        try:
            return judge(file)
        except InputError as error:
            return str(error)
        except MemoryError:
            return f"{file.name}: out of memory; cut the recording into shorter ones"

    piped = any(is_stream(file.path) for file in files)
    for file, outcome in zip(files, forked_map(attempt, files, 1 if piped else allowed_cores()), strict=True):
        note_input(file.path)  # a fork's own notes end with it
        yield outcome


def report(
    files: Sequence[Source],
    judge: Callable[[Source], Result],
    blank: Result,
    show: Callable[[Result], list[str]] | None,
) -> None:
    """Print each file's result with `show`, or all as JSON. A file that has none fails the stage, after the others."""
    results = []
    for file, outcome in zip(files, _judged(files, judge), strict=True):
        if isinstance(outcome, str):
            log.error("%s", outcome)
        found = blank | {"error": outcome} if isinstance(outcome, str) else outcome | {"error": None}
        results.append({"file": file.name} | found)
        if show:
            write_lines("-", show(results[-1]))
    if not show:
        write_lines("-", [json.dumps(results, indent=1)])
    if failed := sum(1 for result in results if result["error"]):
        raise InputError(f"no result for {failed} of {len(files)} files")


def seconds_text(spans: Iterable[Sequence[float]]) -> str:
    """Starts and ends, as in `0.0-3.1, 6.2-9.0 s`."""
    return ", ".join(f"{start:.1f}-{end:.1f}" for start, end in spans) + " s"


def stretch_lines(stretches: Sequence[Stretch]) -> list[str]:
    """A line for each recording, with the seconds that sound like someone else."""
    lines = []
    for (number, file), own in groupby(stretches, lambda each: (each.recording, each.file)):
        spans = seconds_text((each.start, each.end) for each in own)
        lines.append(f"someone else: {spans} of {shown(file or f'recording {number}')}")
    return lines
