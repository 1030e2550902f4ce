"""The stage that joins indexes. It ends most steps of a recipe, so it must start without NumPy."""

from typing import Any

import click

from svtk.cli.stage import PATH, arguments, stage
from svtk.stages.files import merging


@stage("merge-scp part1.scp part2.scp all.scp")
@arguments("SHARDS... MERGED")
@click.option("--include", type=PATH, help="Keep only the keys in this list's first column; each must be there.")
def merge_scp(**given: Any) -> None:
    """Join or subset indexes, without copying their archives. A key may be in one shard only."""
    merging.merge_scp(**given)
