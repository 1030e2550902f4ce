"""What svtk keeps beside a score file: the system that made it, and its size.

The record of `scores` is `.scores.meta`. It is hidden so that `scores/dev/*` and `part*` still name only scores.
"""

import json
import os
from typing import Any, NamedTuple

from svtk.errors import InputError
from svtk.io.files import is_stream, note_input, open_output
from svtk.io.provenance import FORMAT_VERSION, Record

HEAD_BYTES = 256
SystemRecord = dict[str, Any]  # JSON values by name. A name that is absent is unknown, and agrees with anything


class Extent(NamedTuple):
    """The first HEAD_BYTES of a file's text, which tie a record to it, and the text's length in bytes."""

    head: bytes
    size: int


def system_of(method: str, record: Record, **settings: Any) -> SystemRecord:
    """The system that scores a table with this `record` by `method`, such as "cosine" or "plda".

    `settings` are whatever else shapes the scores and is the same for dev and eval, such as a PLDA's digest.
    """
    facts = {"method": method, **record.to_json(), **settings}
    return json.loads(json.dumps({name: value for name, value in facts.items() if name != "format_version"}))


def holds_llrs(system: SystemRecord) -> bool:
    """Whether the scores are log-likelihood ratios: those of apply-calibration, or of a calibrated system folder."""
    if system.get("method") == "system":
        return not system.get("raw") and system.get("calibrated", True)
    return system.get("method") == "calibration"


def difference(first: Any, second: Any, name: str = "system") -> str | None:
    """The first fact that both systems know and that differs, as "ubm is X, not Y"; None if they agree."""
    if isinstance(first, dict) and isinstance(second, dict):
        return next(filter(None, (difference(first[key], second[key], key) for key in first if key in second)), None)
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return next(filter(None, (difference(*pair, name) for pair in zip(first, second, strict=True))), None)
    if first is None or second is None or first == second:
        return None
    return f"{name} is {json.dumps(first)}, not {json.dumps(second)}"


def _path(name: str) -> str:
    folder, base = os.path.split(os.path.realpath(name))
    return os.path.join(folder, f".{base}.meta")


def write_record(name: str, system: SystemRecord, extent: Extent) -> None:
    """Write the record of the score file `name`, unless that is a pipe."""
    if not is_stream(name):
        data = {"format_version": FORMAT_VERSION, "system": system, "bytes": extent.size, "head": extent.head.hex()}
        with open_output(_path(name)) as file:
            file.write(json.dumps(data).encode() + b"\n")


def read_record(name: str, found: Extent) -> SystemRecord:
    """The system of a score file whose text was `found`; empty if another tool wrote it. A cut file is an error."""
    if is_stream(name) or not os.path.exists(path := note_input(_path(name))):
        return {}
    try:
        with open(path, "rb") as file:
            data = json.load(file)
        system, size, head = dict(data["system"]), int(data["bytes"]), bytes.fromhex(data["head"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: the record is damaged; delete it") from None
    if not head.startswith(found.head) or found.size > size:
        return {}
    if found.size < size - 1:  # an editor may drop the last line end
        raise InputError(
            f"{name}: truncated: svtk wrote {size} bytes, found {found.size}; if you shortened it, delete {path}"
        )
    return system
