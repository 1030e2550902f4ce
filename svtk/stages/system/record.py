"""What an examiner files with a comparison, so that anyone can repeat it: the inputs, the system and the costs."""

import hashlib
from collections.abc import Sequence
from typing import Any

from svtk import __version__
from svtk.audio.source import Source
from svtk.io.files import is_stream
from svtk.metrics.detection import Costs
from svtk.system.system import NamedSide


def checksum(source: Source) -> str | None:
    """The SHA-256 of the whole file, as sha256sum prints it. A pipe has none."""
    if is_stream(source.path):
        return None
    with open(source.path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def comparison_record(known: NamedSide, sources: Sequence[Source], system: str, costs: Costs | None) -> dict[str, Any]:
    """The fields that all tests share. A stored speaker has no `sources`, and a given threshold no `costs`."""
    used = sorted((*known.main_voice, *(each for each in known.other_voices if each.weight)), key=lambda s: s.start)
    enrolled = [
        {
            "file": name,
            "sha256": checksum(sources[number - 1]) if sources else None,
            "stretches": [(each.start, each.end) for each in used if each.recording == number],
        }
        for number, name in enumerate(known.names.values(), 1)
    ]
    stated = costs and {"c_miss": costs.miss, "c_fa": costs.false_alarm, "p_target": costs.priors[0]}
    return {"enrolled": enrolled, "system": system, "version": __version__, "costs": stated}
