"""Tables opened with the checks that several stages need, and the loop that maps one table to another."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from svtk.errors import InputError, located
from svtk.gmm.fit import misfit
from svtk.gmm.model import Gmm
from svtk.io.model_file import Loaded
from svtk.io.provenance import Record, require_kind, require_same
from svtk.io.tables.reading import Table
from svtk.io.tables.writing import write_table
from svtk.progress import progress

FIT_UTTERANCES = 5
log = logging.getLogger(__name__)


def _require_fit(table: Table, name: str, ubm: Gmm, front_end: dict) -> None:
    """All that can be asked of features that have lost their record. It finds gross differences only."""
    keeps_channel = front_end.get("normalise") in ("none", "level")
    found = misfit(ubm, table.head(FIT_UTTERANCES), keeps_channel)
    if not found.plausible:
        raise InputError(
            f"{table.name}: has no record of its front end, and fits {name} too badly to be of the same one "
            f"(loss {found.loss:.2f}, spread {found.spread:.2f}); extract it with the settings that `svtk describe "
            f"{name}` shows, and keep an archive's .meta file beside it"
        )


def open_features(specifier: str, ubm: Loaded[Gmm] | None = None) -> Table:
    """A table of (frames, D) features. With a UBM, they must be of its front end."""
    table = Table(specifier, matrices=True)
    require_kind(table, "features")
    if ubm:
        require_same(ubm, table, "front_end")
        table.expect_columns(ubm.model.dim, ubm.name)
        if ubm.record.front_end and not table.record.front_end:
            _require_fit(table, ubm.name, ubm.model, ubm.record.front_end)
    return table


def open_means(specifier: str, ubm: Loaded[Gmm]) -> Table:
    """A table of (M, D) means, or (parts * M, D), that were adapted from this UBM."""
    table = Table(specifier, matrices=True)
    require_kind(table, "means")
    require_same(ubm, table, "ubm", "front_end")
    table.expect_columns(ubm.model.dim, ubm.name)
    return table


def open_vectors(specifier: str) -> Table:
    """A table of supervectors, Taylor orders, i-vectors or embeddings: (W,) entries, or (parts, W)."""
    table = Table(specifier)
    require_kind(table, "supervectors", "taylor", "vectors")
    return table


def entries(table: Table, unit: str = "utterances") -> Iterator[tuple[str, np.ndarray]]:
    """The table's (key, array) pairs, with progress counted in `unit`."""
    return progress(table, unit, table.count())


def read_means(table: Table, ubm: Loaded[Gmm], models: Iterable[str]) -> np.ndarray:
    """(K, M, D) for the K models, in their order."""
    table.require(models := list(models), "model")
    means = np.empty((len(models), *ubm.model.means.shape), np.float32)
    for row, model in enumerate(models):
        if (entry := table[model]).shape != means.shape[1:]:
            raise InputError(
                f"{table.name}: key {model!r}: expected {means.shape[1:]} as in {ubm.name}, found {entry.shape}"
            )
        means[row] = entry
    return means


def map_table(table: Table, output: str, record: Record, function: Callable[[np.ndarray], np.ndarray]) -> None:
    """Write `function` of each entry to the table `output`, under the same key."""

    def mapped() -> Iterator[tuple[str, np.ndarray]]:
        for key, array in entries(table, "entries"):
            with located(f"{table.name}: key {key!r}"):
                result = function(array)
            yield key, result

    log.info("%d done", write_table(output, record, mapped()))


def transformed(record: Record, name: str) -> Record:
    """The record of vectors after one more transform."""
    return replace(record, kind=record.kind or "vectors", transforms=[*(record.transforms or ()), name])
