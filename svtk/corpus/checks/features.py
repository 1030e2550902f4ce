"""Faults in features that a corpus brings in place of audio, found before any training."""

import hashlib
import os

from svtk.corpus.dataset import DataSet
from svtk.corpus.problems import Problems
from svtk.io.tables.reading import Table


def check_features(sets: list[DataSet], problems: Problems) -> list[dict[str, str]]:
    """Every entry must be a finite (frames, D) matrix, with one D in all the sets.

    Returns, for each set, a digest of each utterance's matrix; or nothing, if the sets hold audio.
    """
    if not any(data.features for data in sets):
        return []
    digests: list[dict[str, str]] = [{} for _ in sets]
    first: tuple[int, str] | None = None
    for data, own in zip(sets, digests, strict=True):
        with problems.collecting("missing features"):
            table = Table(f"scp:{os.path.join(data.name, 'feats.scp')}", matrices=True, index=data.features)
            if first:
                table.expect_columns(*first)
            for key in data.features:
                with problems.collecting("unusable features"):
                    own[key] = hashlib.sha256(table[key].tobytes()).hexdigest()
            first = first or ((table.columns, table.name) if own else None)
    return digests
