"""Copying tables."""

import logging

from svtk.io.files import all_or_nothing
from svtk.io.tables.reading import Table
from svtk.io.tables.writing import write_table
from svtk.io.text import read_keys
from svtk.stages.inputs import entries

log = logging.getLogger(__name__)


@all_or_nothing()
def copy_table(
    table: str, copy: str, *, include: str | None = None, exclude: str | None = None, compress: bool = False
) -> None:
    """Copy a table with its record. `include` and `exclude` are lists whose first column has keys."""
    source, unwanted = Table(table, ragged=True), set(read_keys(exclude) if exclude else ())
    chosen = source.select(read_keys(include)) if include else entries(source, "entries")
    log.info(
        "%d done", write_table(copy, source.record, (entry for entry in chosen if entry[0] not in unwanted), compress)
    )
