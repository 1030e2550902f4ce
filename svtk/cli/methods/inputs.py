"""Tables and models opened with the checks that several stages need."""

from collections.abc import Iterable, Iterator

import click
import numpy as np

from svtk.cli.stage import PATH, POSITIVE
from svtk.errors import InputError
from svtk.gmm.model import Gmm
from svtk.io.model_file import Loaded
from svtk.io.provenance import require_kind, require_same
from svtk.io.tables.reading import Table
from svtk.progress import progress

relevance_option = click.option("--relevance", type=POSITIVE, default=16.0, help="MAP's relevance factor r.")
spk2utt_option = click.option("--spk2utt", type=PATH, help="`model utterance...` lines: pool each model's utterances.")


def open_features(specifier: str, ubm: Loaded[Gmm] | None = None) -> Table:
    table = Table(specifier, matrices=True)
    require_kind(table, "features")
    if ubm:
        require_same(ubm, table, "front_end")
        table.expect_columns(ubm.model.dim, ubm.name)
    return table


def open_means(specifier: str, ubm: Loaded[Gmm]) -> Table:
    table = Table(specifier, matrices=True)
    require_kind(table, "means")
    require_same(ubm, table, "ubm", "front_end")
    table.expect_columns(ubm.model.dim, ubm.name)
    return table


def open_vectors(specifier: str) -> Table:
    table = Table(specifier)
    require_kind(table, "supervectors", "taylor", "vectors")
    return table


def entries(table: Table, unit: str = "utterances") -> Iterator[tuple[str, np.ndarray]]:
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
