"""Training, converting and adapting GMMs."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from svtk.errors import InputError, located
from svtk.gmm import training
from svtk.gmm.adaptation import Partition, map_means, part_means, whole_statistics
from svtk.gmm.statistics import Statistics, accumulate
from svtk.io.files import all_or_nothing, open_output
from svtk.io.provenance import require_same
from svtk.io.tables.writing import write_table
from svtk.io.text import read_groups
from svtk.models.ubm import encode_diag_gmm, load_statistics, load_ubm, save_statistics, save_ubm
from svtk.progress import progress
from svtk.stages.inputs import entries, open_features
from svtk.stages.shards import Coverage

MAX_PARTS = 5000
log = logging.getLogger(__name__)


def _log_pass(label: str, stats: Statistics, min_count: float) -> None:
    starved = f"; re-seeded {count} starved components" if (count := (stats.counts < min_count).sum()) else ""
    log.info(
        "%s: log-likelihood %.5f per frame over %d frames%s",
        label,
        stats.log_likelihood / stats.frames,
        stats.frames,
        starved,
    )


@all_or_nothing()
def train_ubm(
    feats: str, ubm: str, *, num_gauss: int = 256, num_iters: int = 6, init_frames: int = training.INIT_FRAMES,
    variance_floor: float = training.VARIANCE_FLOOR, min_count: float = training.MIN_COUNT, seed: int = 0,
) -> None:  # fmt: skip
    """Write a UBM: grown on a sample of `init_frames` frames, then `num_iters` EM passes over the table `feats`."""
    table = open_features(feats)
    if num_iters:
        table.keys()  # a pipe can be read only once; this keeps a copy on disk
    sample = training.sample_frames(entries(table), init_frames, seed)
    with located(feats):
        gmm = training.initialise(sample, num_gauss, variance_floor=variance_floor)
    log.info("grew %d components on %d frames", gmm.size, len(sample))
    del sample
    for number in progress(range(1, num_iters + 1), "passes"):
        stats = accumulate(gmm, (frames for _, frames in table))
        _log_pass(f"pass {number}", stats, min_count)
        gmm = training.update(gmm, stats, variance_floor, min_count)
    save_ubm(ubm, gmm, table.record.front_end)


@all_or_nothing()
def acc_ubm_stats(ubm: str, feats: str, stats: str) -> None:
    """Write the E step's sums over one shard of the features, with the keys that they cover."""
    loaded = load_ubm(ubm)
    table, keys = open_features(feats, loaded), []

    def matrices() -> Iterator[np.ndarray]:
        for key, frames in entries(table):
            keys.append(key)
            yield frames

    sums = accumulate(loaded.model, matrices())
    record = replace(loaded.record, front_end=loaded.record.front_end or table.record.front_end)
    save_statistics(stats, sums, keys, record)
    log.info("%d utterances and %d frames done", len(keys), sums.frames)


@all_or_nothing()
def update_ubm(
    ubm: str, feats: str, stats: Sequence[str], updated: str, *,
    variance_floor: float = training.VARIANCE_FLOOR, min_count: float = training.MIN_COUNT,
) -> None:  # fmt: skip
    """Write the UBM after the M step. The files `stats` must cover each key of `feats` exactly once."""
    loaded = load_ubm(ubm)
    table = open_features(feats)
    require_same(loaded, table, "front_end")
    total, coverage = None, Coverage(table)
    for name in stats:
        shard = load_statistics(name)
        require_same(loaded, shard, "ubm")
        require_same(table, shard, "front_end")
        sums, keys = shard.model
        coverage.add(name, keys)
        total = sums if total is None else total + sums
    coverage.require_all()
    assert total is not None  # a table has at least one key
    _log_pass(ubm, total, min_count)
    save_ubm(updated, training.update(loaded.model, total, variance_floor, min_count), shard.record.front_end)


@all_or_nothing()
def convert_ubm(ubm: str, converted: str, *, to: str | None = None) -> None:
    """Write the UBM as `to`, "npz" or "kaldi". The default is npz if `converted` ends in .npz."""
    loaded = load_ubm(ubm)
    if to == "npz" or (to is None and converted.endswith(".npz")):
        save_ubm(converted, loaded.model, loaded.record.front_end)
    else:
        with open_output(converted) as file:
            file.write(encode_diag_gmm(loaded.model))


@all_or_nothing()
def map_adapt(
    ubm: str, feats: str, means: str, *, spk2utt: str | None = None, relevance: float = 16.0,
    parts: int = 0, repeats: int = 1, whole: bool = False, shuffle: bool = True, seed: int = 0,
) -> None:  # fmt: skip
    """Write (M, D) MAP means for each utterance, or for each line of `spk2utt`.

    With `parts`, an entry stacks the means of each part of a `Partition`.
    """
    loaded = load_ubm(ubm)
    gmm, table = loaded.model, open_features(feats, loaded)
    if not parts and (repeats > 1 or whole or not shuffle):
        raise InputError("--repeats, --whole and --no-shuffle need --parts")
    if parts * repeats > MAX_PARTS:
        raise InputError(f"expected at most {MAX_PARTS} parts of an utterance, found {parts * repeats}")
    partition = Partition(parts, repeats, whole, shuffle, seed) if parts else None
    groups = read_groups(spk2utt) if spk2utt else None
    if groups is not None:
        table.require((utterance for utterances in groups.values() for utterance in utterances), "utterance")

    def adapt(key: str, recordings: Iterator[np.ndarray]) -> np.ndarray:
        if partition is None:
            return map_means(gmm, whole_statistics(gmm, recordings), relevance)
        matrices = list(recordings)
        with located(f"{feats}: key {key!r}"):
            return part_means(gmm, matrices, partition, relevance)

    if groups is None:
        adapted = ((key, adapt(key, iter([frames]))) for key, frames in entries(table))
    else:
        adapted = ((key, adapt(key, map(table.__getitem__, groups[key]))) for key in progress(groups, "models"))
    record = replace(
        loaded.record,
        kind="means",
        relevance=float(relevance),
        front_end=loaded.record.front_end or table.record.front_end,
    )
    log.info("%d done", write_table(means, record, adapted))
