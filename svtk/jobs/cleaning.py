"""Removing results from an EXP. Only files that a step wrote, and that have not changed since, are taken."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from glob import escape
from itertools import starmap
from pathlib import Path

from svtk.io.ledger import FileState

_TABLES = "feats", "means", "vectors", "ivector"
INTERMEDIATE = [f"{folder}/*.{kind}*" for folder in _TABLES for kind in ("ark", "scp")]


def remove_results(exp: str, patterns: Sequence[str]) -> int:
    """Remove the recorded files whose path within EXP fits a pattern, where * crosses folders. Returns their bytes."""
    # Outputs are recorded by their real paths, and a folder such as feats/ may be a link to another disk.
    parts = (pattern.partition("/") for pattern in patterns)
    wanted = [escape(os.path.realpath(Path(exp, top))) + slash + rest for top, slash, rest in parts]
    freed = 0
    for stamp in Path(exp, "steps").rglob("*.json"):
        record = json.loads(stamp.read_bytes())
        outputs = set(record.get("outputs", dict(record["files"])))  # older stamps do not tell them from inputs
        for entry in starmap(FileState, record["files"]):
            fits = entry.path in outputs and any(fnmatchcase(entry.path, pattern) for pattern in wanted)
            if fits and entry.state and entry.holds() and os.path.isfile(entry.path):
                os.unlink(entry.path)
                freed += entry.state[0]
                with suppress(OSError):
                    os.rmdir(os.path.dirname(entry.path))
    return freed
