"""A set's lists by role, and sorting the files of a corpus's `lists/` folder into them by their names."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from svtk.corpus.audio_index import list_files
from svtk.corpus.dataset import SETS
from svtk.corpus.problems import Problems
from svtk.io.files import note_input

_ENDINGS = (".trn", ".ndx", ".key", ".seg")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lists:
    """The paths of one set's lists, by role."""

    trn: Sequence[str] = ()  # enrolment lists, or folders in which each file is a model
    ndx: Sequence[str] = ()  # trial lists
    key: Sequence[str] = ()  # trial keys and model keys
    segment_key: Sequence[str] = ()  # the speakers of segments
    order: str | None = None  # of a trial list with two bare columns: model-first or test-first


def find_lists(folder: str, problems: Problems) -> dict[str, Lists]:
    """For each set, SET.trn, SET.male.trn, SET-f.ndx and so on, and any such files under SET/."""
    by_set: dict[str | None, list[str]] = {name: [] for name in (*SETS, None)}
    for path in sorted(map(Path, list_files(folder))):
        match = re.match(rf"({'|'.join(SETS)})([./_ -]|$)", os.path.relpath(path, folder).lower())
        if path.exists():
            by_set[match[1] if match else None].append(str(path))
        elif match or path.suffix.lower() in _ENDINGS:
            problems.add("a broken link", f"{note_input(str(path))}: expected a list, found a link to nothing")
    others = by_set.pop(None)
    read = {os.path.realpath(path) for paths in by_set.values() for path in paths}
    stray = [path for path in others if path.lower().endswith(_ENDINGS) and os.path.realpath(path) not in read]
    fault = "list(s) in no set, to rename as train.*, dev.* or eval.*, or to move away"
    problems.add_ids(folder, [os.path.relpath(path, folder) for path in stray], fault)
    if unread := [path for paths in by_set.values() for path in paths if not path.lower().endswith(_ENDINGS)]:
        log.warning("not read, since only names that end in %s are: %s", " ".join(_ENDINGS), ", ".join(unread))
    sets = {}
    for name in SETS:
        trn, ndx, key, segment_key = ([p for p in by_set[name] if p.lower().endswith(ending)] for ending in _ENDINGS)
        if trn or ndx or key or segment_key:
            sets[name] = Lists(trn, ndx, key, segment_key)
    return sets
