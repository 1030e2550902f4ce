"""The stage that copies tables."""

from typing import Any

import click

from svtk.cli.stage import PATH, arguments, stage
from svtk.stages.files import tables


@stage("copy-table --include data/dev-f/wav.scp scp:dev.scp ark,t:-")
@arguments("TABLE: COPY:")
@click.option("--include", type=PATH, help="Copy only the keys in this list's first column; each must be there.")
@click.option("--exclude", type=PATH, help="Leave out the keys in this list's first column.")
@click.option("--compress", is_flag=True, help="Store matrices in Kaldi's two-byte form, to 1/65535 of their range.")
def copy_table(**given: Any) -> None:
    """Copy a table, or part of it, to any other form, with its provenance."""
    tables.copy_table(**given)
