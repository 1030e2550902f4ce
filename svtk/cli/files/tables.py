"""The stage that copies tables."""

import click

from svtk.cli.stage import PATH, arguments, log, stage
from svtk.io.tables.reading import Table
from svtk.io.tables.writing import write_table
from svtk.io.text import read_keys
from svtk.stages.inputs import entries


@stage("copy-table --include data/dev-f/wav.scp scp:dev.scp ark,t:-")
@arguments("TABLE: COPY:")
@click.option("--include", type=PATH, help="Copy only the keys in this list's first column; each must be there.")
@click.option("--exclude", type=PATH, help="Leave out the keys in this list's first column.")
@click.option("--compress", is_flag=True, help="Store matrices in Kaldi's two-byte form, to 1/65535 of their range.")
def copy_table(table: str, copy: str, include: str | None, exclude: str | None, compress: bool) -> None:
    """Copy a table, or part of it, to any other form, with its provenance."""
    source, unwanted = Table(table, ragged=True), set(read_keys(exclude) if exclude else ())
    chosen = source.select(read_keys(include)) if include else entries(source, "entries")
    log.info(
        "%d done", write_table(copy, source.record, (entry for entry in chosen if entry[0] not in unwanted), compress)
    )
