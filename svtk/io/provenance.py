"""The record of where a table or a model came from, and the checks between stages."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Protocol

import numpy as np

from svtk.errors import InputError

FORMAT_VERSION = 1
FIELDS = "kind", "front_end", "ubm", "taylor", "transforms", "relevance"


@dataclass(frozen=True)
class Record:
    """None stands for "unknown", as in everything that another tool wrote, and agrees with anything."""

    # Of a table: features, speech (labels), durations, statistics, means, supervectors, taylor, or vectors (any other,
    # such as i-vectors and embeddings).
    kind: str | None = None
    front_end: dict | None = None  # FrontEnd.record(), which leaves out later settings while they are at their default
    ubm: str | None = None  # digest
    relevance: float | None = None  # of MAP
    taylor: dict | None = None  # orders, sizes, top_c, and point: "model" (one vector for each pair) or "ubm"
    transforms: list | None = None  # what has been applied to vectors, in order

    @property
    def per_pair(self) -> bool:
        """Whether the table has a vector for each (model, utterance) pair, and not for each utterance."""
        return self.taylor is not None and self.taylor["point"] == "model"

    def to_json(self) -> dict:
        """The known fields, and the format's version."""
        return {"format_version": FORMAT_VERSION} | {k: v for k, v in asdict(self).items() if v is not None}

    @classmethod
    def from_json(cls, data: object) -> "Record":
        """The reverse of `to_json`, for data that may be damaged."""
        if not isinstance(data, dict):
            raise InputError("the provenance record is damaged")
        check_version(data.get("format_version"))
        types = {"kind": str, "front_end": dict, "ubm": str, "relevance": float, "taylor": dict, "transforms": list}
        values = {name: data[name] for name in types if name in data}
        typed = all(isinstance(value, types[name]) for name, value in values.items())
        if not typed or ("taylor" in values and not {"orders", "sizes", "point"} <= values["taylor"].keys()):
            raise InputError("the provenance record is damaged")
        return cls(**values)


class Recorded(Protocol):
    """A table or a loaded model."""

    @property
    def name(self) -> str:
        """What messages call it."""

    @property
    def record(self) -> Record:
        """Where it came from."""


def check_version(version: object) -> None:
    """Refuse a file of another format version."""
    if version != FORMAT_VERSION:
        raise InputError(f"expected format version {FORMAT_VERSION}, found {version!r}; a newer svtk may read it")


def digest(*arrays: np.ndarray) -> str:
    """Names a model by its numbers, so that a copy or a renamed file is still the same model."""
    return hashlib.sha256(b"".join(np.ascontiguousarray(array, "<f8").tobytes() for array in arrays)).hexdigest()[:16]


def require_kind(source: Recorded, *kinds: str) -> None:
    """Refuse a table whose kind is known, and is none of these."""
    if source.record.kind not in (None, *kinds):
        raise InputError(f"{source.name}: expected {' or '.join(kinds)}, found {source.record.kind}")


def require_same(first: Recorded, second: Recorded, *names: str) -> None:
    """Refuse two sources that differ in the named fields, or in any field if none is named."""
    for name in names or FIELDS:
        ours, theirs = getattr(first.record, name), getattr(second.record, name)
        if ours is None or theirs is None or ours == theirs:
            continue
        if isinstance(ours, dict):
            differing = [key for key in {**ours, **theirs} if ours.get(key) != theirs.get(key)]
            ours, theirs = (
                " ".join(
                    f"{key.replace('_', '-')}={json.dumps(side[key]) if key in side else 'default'}"
                    for key in differing
                )
                for side in (ours, theirs)
            )
        label = {"front_end": "front end", "ubm": "UBM", "taylor": "Taylor settings"}.get(name, name)
        raise InputError(f"mismatch of {label}: {first.name} has {ours}, but {second.name} has {theirs}")
