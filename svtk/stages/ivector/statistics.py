"""Whitened Baum-Welch statistics for the i-vector stages, from a table of features or of stored statistics."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import numpy as np

from svtk.errors import InputError, located
from svtk.gmm.adaptation import whole_statistics
from svtk.gmm.model import Gmm
from svtk.io.files import all_or_nothing
from svtk.io.model_file import Loaded
from svtk.io.provenance import Record, require_kind, require_same
from svtk.io.scratch import scratch_file
from svtk.io.tables.reading import Table
from svtk.io.tables.writing import write_table
from svtk.io.text import read_groups
from svtk.ivector.extractor import BLOCK, whiten_statistics
from svtk.models.ubm import load_ubm
from svtk.progress import progress
from svtk.stages.inputs import entries

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredRows:
    """(N, M, D + 1) statistics on disk. A slice reads just its utterances."""

    shape: tuple[int, ...]
    read: Callable[[int], np.ndarray]

    def __getitem__(self, rows: slice, /) -> np.ndarray:
        return np.stack([self.read(row) for row in range(self.shape[0])[rows]])


class StatisticsTable:
    """The (M, D + 1) statistics of each entry of a table of features, or of one that `compute_ivector_stats` wrote."""

    def __init__(self, specifier: str, ubm: Loaded[Gmm]) -> None:
        self.table = Table(specifier, matrices=True)
        require_kind(self.table, "features", "statistics")
        require_same(ubm, self.table, "front_end", "ubm")
        self.record = Record("statistics", ubm.record.front_end or self.table.record.front_end, ubm.record.ubm)
        self.name, self._ubm, self._stored = specifier, ubm.model, self.table.record.kind == "statistics"
        self._shape = ubm.model.size, ubm.model.dim + 1
        self.table.expect_columns(ubm.model.dim + self._stored, ubm.name)

    def of_entry(self, entry: np.ndarray) -> np.ndarray:
        """The (M, D + 1) statistics of one entry of `table`."""
        if not self._stored:
            return whiten_statistics(self._ubm, whole_statistics(self._ubm, [entry]))
        if entry.shape != self._shape:
            raise InputError(f"expected statistics of shape {self._shape}, found {entry.shape}")
        return entry.astype(np.float32, copy=False)

    def _of(self, key: str, entry: np.ndarray) -> np.ndarray:
        with located(f"{self.name}: key {key!r}"):
            return self.of_entry(entry)

    def items(self, spk2utt: str | None = None) -> Iterator[tuple[str, np.ndarray]]:
        """(key, statistics) of each entry. With `spk2utt`, of each of its models: the sum over their utterances."""
        if not spk2utt:
            yield from ((key, self._of(key, entry)) for key, entry in entries(self.table))
            return
        groups = read_groups(spk2utt)
        self.table.require((key for keys in groups.values() for key in keys), "utterance")
        for model, keys in progress(groups.items(), "models"):
            yield model, sum((self._of(key, self.table[key]) for key in keys), np.zeros(self._shape, np.float32))

    def blocks(self, spk2utt: str | None = None) -> Iterator[tuple[list[str], np.ndarray]]:
        """`items` in blocks: B keys, and their (B, M, D + 1) statistics."""
        items = self.items(spk2utt)
        while block := dict(islice(items, BLOCK)):
            yield list(block), np.stack(list(block.values()))

    @contextmanager
    def rows(self) -> Iterator[StoredRows]:
        """All the statistics, for several passes. Those of features are computed once, into a temporary file."""
        if self._stored:
            keys = self.table.keys()
            yield StoredRows((len(keys), *self._shape), lambda row: self._of(keys[row], self.table[keys[row]]))
            return
        with scratch_file() as file:
            sizes = [file.write(statistics.tobytes()) for _, statistics in self.items()]
            file.flush()

            def read(row: int) -> np.ndarray:
                file.seek(row * sizes[0])
                return np.frombuffer(file.read(sizes[0]), np.float32).reshape(self._shape)

            yield StoredRows((len(sizes), *self._shape), read)


@all_or_nothing()
def compute_ivector_stats(ubm: str, feats: str, stats: str, *, spk2utt: str | None = None) -> None:
    """Write the table `stats`: the (M, D + 1) matrix of `whiten_statistics` for each utterance, or each model."""
    source = StatisticsTable(feats, load_ubm(ubm))
    log.info("%d done", write_table(stats, source.record, source.items(spk2utt)))
