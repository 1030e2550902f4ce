"""Telling an index that renames its entries from one whose archive has been rewritten since.

Each line's key is compared with the key that the archive has at that offset. The same key is read, alone or with a
prefix or suffix. The key of another entry is refused. A new name is read only if the line selects a range, or if the
index lists some entry under two keys, and then only if svtk did not write the archive after the index.
"""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import IO

from svtk.errors import InputError
from svtk.io.tables.archives import walk
from svtk.io.tables.places import Place
from svtk.io.tables.stamps import read_sidecar

# Before a key, these may make it the end of a longer one, as 1 is of 11. An entry's floats seldom end in them.
_KEY_BYTE = re.compile(rb"[0-9a-z_./-]")


class _Layout:
    """Which key is at which offset of an archive."""

    def __init__(self, path: str) -> None:
        self.keys: dict[int, str] = {}
        self.complete = False
        with suppress(InputError):  # an index may point into a file that is no archive
            for key, offset, _ in walk(path, path, lambda _: None, skip=True):
                self.keys[offset] = key
            self.complete = True
        self.names = set(self.keys.values())


def _extends(key: str, stored: str) -> bool:
    """Whether the key is the stored one with a prefix or a suffix, as in Kaldi's `sp0.9-utt` and `utt-reverb`."""
    return stored in key and bool(re.search(rf"(^|[\W_]){re.escape(stored)}($|[\W_])", key))


class IndexCheck:
    """Checks each line of an index against the key that the archive has at its offset."""

    def __init__(self, index: str, places: Collection[Place], renamed: bool) -> None:
        self._index, self._places, self._renamed = index, places, renamed
        self._layouts: dict[str, _Layout] = {}
        self._older: set[str] = set()

    @cached_property
    def _repeats_entries(self) -> bool:
        """No writer gives one entry two keys, so such an index was renamed on purpose."""
        return len(set(self._places)) < len(self._places)

    def _require_older(self, path: str) -> None:
        """Only for svtk's archives, since Kaldi's folders are often copied without their times."""
        if path not in self._older and os.path.isfile(self._index):
            if os.stat(path).st_mtime_ns > os.stat(self._index).st_mtime_ns and read_sidecar(path):
                raise InputError(f"the index is out of date: {path} is newer; if it is not, touch {self._index}")
            self._older.add(path)

    def check(self, key: str, place: Place, file: IO[bytes]) -> None:
        """Refuse a line that would give another utterance's entry. `file` is the open archive."""
        if not place.offset:
            return
        label = key.encode() + b" "
        start = file.seek(max(place.offset - len(label) - 1, 0))
        found = file.read(place.offset - start)
        if found.endswith(label) and not _KEY_BYTE.match(found[: -len(label)]):
            return
        if place.path not in self._layouts:
            self._layouts[place.path] = _Layout(place.path)
        layout = self._layouts[place.path]
        stored = layout.keys.get(place.offset)
        if stored is None:
            if layout.complete:
                raise InputError(f"the index is out of date: no entry of {place.path} is at {place.offset}")
        elif self._renamed or stored == key:
            return
        elif key in layout.names and place.ranges is None:
            raise InputError(f"the index is out of date: {place.path} has this key at another offset")
        elif _extends(key, stored):
            return
        elif place.ranges is not None or self._repeats_entries:  # a part of an entry has a key of its own
            self._require_older(place.path)
        else:
            raise InputError(
                f"the index is out of date: {place.path} has {stored!r} at {place.offset}; "
                f"if the index renames entries on purpose, read it as scp,renamed:{self._index}"
            )
