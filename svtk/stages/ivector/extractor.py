"""Training the i-vector extractor, whole or in shards, and extracting. `feats` may be features or their statistics."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from svtk.errors import located
from svtk.io.files import all_or_nothing
from svtk.io.model_file import Loaded
from svtk.io.provenance import require_same
from svtk.io.tables.reading import Table
from svtk.io.tables.writing import write_table
from svtk.ivector import training
from svtk.ivector.extractor import Extractor
from svtk.models.extractor import load_accumulator, load_extractor, save_accumulator, save_extractor
from svtk.models.ubm import load_ubm
from svtk.stages.ivector.statistics import StatisticsTable
from svtk.stages.shards import Coverage

log = logging.getLogger(__name__)


def _open(ubm: str, extractor: str, feats: str) -> tuple[Loaded[Extractor], StatisticsTable]:
    background, loaded = load_ubm(ubm), load_extractor(extractor)
    require_same(background, loaded, "ubm")
    source = StatisticsTable(feats, background)
    require_same(loaded, source, "front_end")
    record = replace(loaded.record, front_end=loaded.record.front_end or source.record.front_end)
    return replace(loaded, record=record), source


@all_or_nothing()
def train_ivector_extractor(ubm: str, feats: str, extractor: str, *, rank: int = 200, num_iters: int = 5) -> None:
    """Start from a PCA, run `num_iters` passes of EM, and write `extractor`."""
    source = StatisticsTable(feats, load_ubm(ubm))
    with source.rows() as rows:
        trained = training.train_extractor(rows, rank, num_iters)
    save_extractor(extractor, trained, source.record)
    log.info("rank %d from %d utterances", rank, rows.shape[0])


@all_or_nothing()
def acc_ivector_stats(ubm: str, extractor: str, feats: str, sums: str) -> None:
    """Write `sums`: the E step over one shard."""
    loaded, source = _open(ubm, extractor, feats)
    keys: list[str] = []

    def blocks() -> Iterator[np.ndarray]:
        for names, block in source.blocks():
            keys.extend(names)
            yield block

    save_accumulator(sums, training.accumulate(loaded.model, blocks()), keys, loaded.record)
    log.info("%d utterances done", len(keys))


@all_or_nothing()
def update_ivector_extractor(extractor: str, feats: str, sums: Sequence[str], updated: str) -> None:
    """Add the shards' sums, which must cover each key of `feats` once, and write the extractor after the M step."""
    loaded, table = load_extractor(extractor), Table(feats)
    coverage, total = Coverage(table), None
    for name in sums:
        shard = load_accumulator(name)
        require_same(loaded, shard, "ubm", "transforms")
        require_same(table, shard, "front_end", "ubm")
        coverage.add(name, shard.model[1])
        if total is None:
            total = shard.model[0]
        else:
            total += shard.model[0]
        del shard  # before the next one is read
    coverage.require_all()
    assert total
    log.info("%s: %.5f nats a frame above the UBM, over %d utterances", extractor, total.objective, total.utterances)
    with located(feats):
        save_extractor(updated, training.update(loaded.model, total), loaded.record)


@all_or_nothing()
def extract_ivectors(ubm: str, extractor: str, feats: str, vectors: str, *, spk2utt: str | None = None) -> None:
    """Write an (R,) i-vector for each utterance or, from their summed statistics, for each model of `spk2utt`."""
    loaded, source = _open(ubm, extractor, feats)
    results = (
        pair for keys, block in source.blocks(spk2utt) for pair in zip(keys, loaded.model.extract(block), strict=True)
    )
    log.info("%d done", write_table(vectors, loaded.record, results))
