"""Which steps and files lie behind a recipe's result, read from the stamps that the steps left."""

import json
import os
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from svtk.io.ledger import FileState


def stamps_in_order(exp: str) -> dict[str, dict[str, Any]]:
    """The stamp of each finished step that the last run in `exp` came to."""
    order = Path(exp, "steps", "order")
    paths = {name: Path(exp, "steps", f"{name}.json") for name in (order.read_text().split() if order.exists() else [])}
    return {name: json.loads(path.read_bytes()) for name, path in paths.items() if path.exists()}


class Lineage(NamedTuple):
    """What the last step of a run rests on."""

    needed: list[str]  # the steps, itself included
    unneeded: list[str]  # the run's other steps
    sources: list[FileState]  # the files outside EXP that the needed steps used, such as the corpus
    seconds: dict[str, float]  # a file of settings, without its ending -> the time of the needed steps that it affects


def lineage(exp: str) -> Lineage:
    """A step rests on those that wrote its files.

    If it used a file in EXP that no step wrote, some other program did, and so it may rest on any step before it.
    """
    real, inside = cache(os.path.realpath), os.path.realpath(exp) + os.sep
    stamps, settings = stamps_in_order(exp), real(os.path.join(exp, "settings"))
    writer: dict[str, str] = {}
    behind: dict[str, set[str]] = {}
    reads: dict[str, set[str]] = {}
    for name, stamp in stamps.items():
        writer |= dict.fromkeys(stamp["outputs"], name)
        paths = {real(path) for path, state in stamp["files"] if state}
        own = {path for path in paths if os.path.dirname(path) == settings}
        parents = {writer[path] for path in paths if path in writer} - {name}
        if any(path.startswith(inside) and os.path.isfile(path) for path in paths - own - writer.keys()):
            parents = set(behind)
        behind[name] = {name}.union(*(behind[parent] for parent in parents))
        reads[name] = {Path(path).stem for path in own}.union(*(reads[parent] for parent in parents))
    needed = [name for name in stamps if name in behind[next(reversed(stamps))]]
    seconds: Counter[str] = Counter()
    for name in needed:
        seconds.update(dict.fromkeys(reads[name], stamps[name]["seconds"]))
    used = {path: state for name in needed for path, state in stamps[name]["files"]}
    sources = [FileState(*each) for each in used.items() if not real(each[0]).startswith(inside)]
    return Lineage(needed, [name for name in stamps if name not in needed], sources, dict(seconds))
