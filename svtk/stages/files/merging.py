"""Joining the outputs of several jobs. This ends most steps of a recipe, so it must start without NumPy."""

import os
import re
from collections.abc import Callable, Iterable, Sequence

from svtk.errors import InputError, some
from svtk.io.files import all_or_nothing, transaction
from svtk.io.tables.places import note_archives
from svtk.io.text import read_keys, read_map, write_lines


def refuse_last_shard(last: str, merged: str, keys: Iterable[str], keys_in: Callable[[str], Iterable[str]]) -> None:
    """With the output forgotten, `part*` makes the last shard the output. An earlier merge would share some keys."""
    alike = re.sub(r"\d+", "0", last) == re.sub(r"\d+", "0", merged)
    if alike and os.path.isfile(merged):
        with transaction():  # of its own, or the look would make the output an input
            earlier = set(keys_in(merged))
        if earlier and earlier.isdisjoint(keys):
            raise InputError(f"{merged} looks like one more shard, and would be lost: name the output, or remove it")


@all_or_nothing()
def merge_scp(shards: Sequence[str], merged: str, *, include: str | None = None) -> None:
    """Write one index from several, or only the keys that the list `include` names, in its order."""
    index: dict[str, str] = {}
    for name in shards:
        shard = read_map(name)
        if twice := [key for key in shard if key in index]:
            raise InputError(f"{name}: duplicate key {some(twice)}: an earlier shard has it too")
        index |= shard
    note_archives(index.values())
    refuse_last_shard(shards[-1], merged, index, read_keys)
    keys = read_keys(include) if include else list(index)
    if missing := [key for key in keys if key not in index]:
        raise InputError(f"{some(shards)}: no entry for the key {some(missing)}")
    write_lines(merged, (f"{key} {index[key]}" for key in keys))
