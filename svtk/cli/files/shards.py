"""What the stages that merge shards share."""

import os
import re
from collections.abc import Callable, Iterable

from svtk.errors import InputError
from svtk.io.files import transaction


def refuse_last_shard(last: str, merged: str, keys: Iterable[str], keys_in: Callable[[str], Iterable[str]]) -> None:
    """With the output forgotten, `part*` makes the last shard the output. An earlier merge would share some keys."""
    alike = re.sub(r"\d+", "0", last) == re.sub(r"\d+", "0", merged)
    if alike and os.path.isfile(merged):
        with transaction():  # of its own, or the look would make the output an input
            earlier = set(keys_in(merged))
        if earlier and earlier.isdisjoint(keys):
            raise InputError(f"{merged} looks like one more shard, and would be lost: name the output, or remove it")
