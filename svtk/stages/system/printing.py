"""Printing the everyday commands' results, as lines or as JSON."""

import json
import logging
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from svtk.audio.source import Source
from svtk.errors import InputError
from svtk.io.text import write_lines
from svtk.system.verdict import Stretch

Result = dict[str, Any]
log = logging.getLogger(__name__)


def shown(text: str) -> str:
    """A name stays on its line, and cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def report(
    files: Sequence[Source],
    judge: Callable[[Source], Result],
    blank: Result,
    show: Callable[[Result], list[str]] | None,
) -> None:
    """Print each file's result with `show`, or all as JSON. A file that has none fails the stage, after the others."""
    results = []
    for file in files:
        try:
            results.append({"file": file.name} | judge(file) | {"error": None})
        except InputError as error:
            log.error("%s", error)
            results.append({"file": file.name} | blank | {"error": str(error)})
        if show:
            write_lines("-", show(results[-1]))
    if not show:
        write_lines("-", [json.dumps(results, indent=1)])
    if failed := sum(1 for result in results if result["error"]):
        raise InputError(f"no result for {failed} of {len(files)} files")


def stretch_lines(stretches: Sequence[Stretch]) -> list[str]:
    """A line for each recording, with the seconds that sound like someone else."""
    lines = []
    for (number, file), own in groupby(stretches, lambda each: (each.recording, each.file)):
        spans = ", ".join(f"{each.start:.1f}-{each.end:.1f}" for each in own)
        lines.append(f"someone else: {spans} s of {shown(file or f'recording {number}')}")
    return lines
