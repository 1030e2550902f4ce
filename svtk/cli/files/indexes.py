"""The stage that joins indexes. It ends most steps of a recipe, so it must start without NumPy."""

import click

from svtk.cli.files.shards import refuse_last_shard
from svtk.cli.stage import PATH, arguments, stage
from svtk.errors import InputError, some
from svtk.io.tables.places import note_archives
from svtk.io.text import read_keys, read_map, write_lines


@stage("merge-scp part1.scp part2.scp all.scp")
@arguments("SHARDS... MERGED")
@click.option("--include", type=PATH, help="Keep only the keys in this list's first column; each must be there.")
def merge_scp(shards: tuple[str, ...], merged: str, include: str | None) -> None:
    """Join or subset indexes, without copying their archives. A key may be in one shard only."""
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
