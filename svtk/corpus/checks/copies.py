"""Which files are copies or links of one another, reading as little as possible."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress

SAMPLE_BYTES = 4096


def middle_digest(path: str) -> bytes:
    """The SHA-256 of 4 kB from the middle of a file."""
    with open(path, "rb") as file:
        file.seek(os.path.getsize(path) // 2)
        return hashlib.sha256(file.read(SAMPLE_BYTES)).digest()


def _whole(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _alike(paths: list[str], feature: Callable[[str], Hashable]) -> list[list[str]]:
    """The groups of two or more paths with an equal feature."""
    groups = defaultdict(list)
    for path in paths:
        with suppress(OSError):  # check_audio reports it
            groups[feature(path)].append(path)
    return [group for group in groups.values() if len(group) > 1]


def originals(paths: Iterable[str]) -> dict[str, str]:
    """For each path, one real path that stands for all the files with the same bytes.

    Only files of equal size are opened, and only those whose middles are equal too are read whole.
    """
    real = {path: os.path.realpath(path) for path in paths}
    groups = [sorted(filter(os.path.isfile, set(real.values())))]
    features: tuple[Callable[[str], Hashable], ...] = os.path.getsize, middle_digest, _whole
    for feature in features:
        groups = [alike for group in groups for alike in _alike(group, feature)]
    first = {path: group[0] for group in groups for path in group}
    return {path: first.get(target, target) for path, target in real.items()}
