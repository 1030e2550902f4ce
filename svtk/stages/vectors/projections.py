"""Training and applying LDA, NAP and WCCN.

The trainers take one or more tables of vectors. `utt2spk` has lists of `key class` lines, each mapping the classes of
the one before; with none, each entry is a class of its rows. `sample` entries are drawn by `seed`; 0 takes all.
"""

import heapq
import logging
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from svtk.errors import InputError
from svtk.io.files import all_or_nothing
from svtk.io.provenance import Record, require_same
from svtk.io.tables.reading import Table
from svtk.io.text import read_map
from svtk.models.projection import load_projection, save_projection, transform_name
from svtk.seeding import generator
from svtk.stages.inputs import entries, map_table, open_vectors, transformed
from svtk.vectors import projections

log = logging.getLogger(__name__)


class _Candidate(NamedTuple):
    ticket: float  # the lowest are chosen, and put in this order, so that the entries' order cannot matter
    label: str
    table: Table
    key: str
    held: np.ndarray | None  # the entry, if it cannot be read again


def _candidates(tables: list[Table], utt2spk: Sequence[str], sample: int, seed: int) -> Iterator[_Candidate]:
    maps, held = [(name, read_map(name)) for name in utt2spk], 0
    for number, table in enumerate(tables):
        for key, array in entries(table, "entries") if table.streams else dict.fromkeys(table.keys()).items():
            label = key
            for name, classes in maps:
                if label not in classes:
                    raise InputError(f"{name}: no class for {label!r} of {table.name}")
                label = classes[label]
            if array is not None:
                held += len(np.atleast_2d(array))
                projections.check_size(min(held, sample or held), array.shape[-1])
            ticket = generator(seed, f"{number} {key}").random()
            yield _Candidate(ticket, label if maps else f"{number} {key}", table, key, array)


class _Chosen:
    """The rows of the chosen entries, as `axes.Vectors`. Those in files are read when they are asked for."""

    def __init__(self, chosen: list[_Candidate], counts: list[int], dim: int, dtype: np.dtype) -> None:
        self.shape = sum(counts), dim
        self._chosen, self._dtype = chosen, dtype
        self._entries, self._starts = np.repeat(np.arange(len(chosen)), counts), np.cumsum([0, *counts])

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        block = np.empty((len(rows), self.shape[1]), self._dtype)
        for number, places in groupby(range(len(rows)), self._entries[rows].tolist().__getitem__):
            entry, some = self._chosen[number], list(places)
            matrix = np.atleast_2d(entry.table[entry.key] if entry.held is None else entry.held)
            block[some] = matrix[rows[some] - self._starts[number]]
        return block


def _training_set(
    vectors: Sequence[str], utt2spk: Sequence[str], sample: int, seed: int
) -> tuple[_Chosen, list[str], Record]:
    """The (N, W) chosen rows, their classes and their record."""
    tables = [open_vectors(name) for name in vectors]
    firsts: list[np.ndarray] = []
    for table in tables:
        require_same(tables[0], table)
        if firsts:
            table.expect_columns(tables[0].columns, tables[0].name)
        firsts += table.head(1)
    candidates = _candidates(tables, utt2spk, sample, seed)
    chosen = heapq.nsmallest(sample or 1 << 60, candidates, key=lambda candidate: candidate.ticket)
    if not chosen:
        raise InputError(f"{vectors[0]}: expected vectors to train on, found none")
    shapes = (entry.table.shape(entry.key) if entry.held is None else entry.held.shape for entry in chosen)
    counts = [shape[0] if len(shape) == 2 else 1 for shape in shapes]
    labels = [entry.label for entry, count in zip(chosen, counts, strict=True) for _ in range(count)]
    return _Chosen(chosen, counts, firsts[0].shape[-1], np.result_type(*firsts)), labels, tables[0].record


def _save(name: str, projection: projections.Projection, record: Record, count: int) -> None:
    save_projection(name, projection, record)
    log.info("%d directions from %d vectors", len(projection.basis), count)


@all_or_nothing()
def train_lda(
    vectors: Sequence[str], projection: str, *, rank: int | None = None, regularisation: float = 1.0,
    utt2spk: Sequence[str] = (), sample: int = 0, seed: int = 0,
) -> None:  # fmt: skip
    """Write a regularised Fisher LDA to `rank` dimensions, by default one fewer than the classes."""
    matrix, labels, record = _training_set(vectors, utt2spk, sample, seed)
    _save(projection, projections.train_lda(matrix, labels, regularisation, rank), record, len(labels))


@all_or_nothing()
def train_nap(
    vectors: Sequence[str], projection: str, *, rank: int = 64, max_rank_share: float | None = None,
    one_class: bool = False, utt2spk: Sequence[str] = (), sample: int = 0, seed: int = 0,
) -> None:  # fmt: skip
    """Write a NAP that removes `rank` directions, or `max_rank_share` of the degrees of freedom if that is fewer."""
    matrix, labels, record = _training_set(vectors, utt2spk, sample, seed)
    labels = [""] * len(labels) if one_class else labels
    if max_rank_share is not None:
        rank = min(rank, max(1, int(max_rank_share * (len(labels) - len(set(labels))))))
    _save(projection, projections.train_nap(matrix, labels, rank), record, len(labels))


@all_or_nothing()
def train_wccn(
    vectors: Sequence[str], projection: str, *, rank: int | None = None, regularisation: float = 1.0,
    utt2spk: Sequence[str] = (), sample: int = 0, seed: int = 0,
) -> None:  # fmt: skip
    """Write a WCCN that whitens the `rank` leading within-class directions, by default all."""
    matrix, labels, record = _training_set(vectors, utt2spk, sample, seed)
    _save(projection, projections.train_wccn(matrix, labels, regularisation, rank), record, len(labels))


@all_or_nothing()
def apply_projection(projection: str, vectors: str, projected: str) -> None:
    """Write each entry through the projection. The vectors must be of the kind that it was trained on."""
    loaded, table = load_projection(projection), open_vectors(vectors)
    require_same(loaded, table)
    if table.record.taylor and len(table.record.taylor["orders"]) > 1:
        raise InputError(f"{vectors}: expected one Taylor order, found several: a projection would mix them")
    model = loaded.model
    name = transform_name(model)
    map_table(table, projected, transformed(table.record, name), model.apply)
