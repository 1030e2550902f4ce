"""Stages that train and adapt GMMs."""

from collections.abc import Iterator
from dataclasses import replace

import click
import numpy as np

from svtk.cli.methods.options import relevance_option, spk2utt_option
from svtk.cli.stage import COUNT, SHARE, Number, arguments, log, options, seed_option, stage
from svtk.errors import InputError, located, some
from svtk.gmm import training
from svtk.gmm.adaptation import Partition, map_means, part_statistics, whole_statistics
from svtk.gmm.statistics import Statistics, accumulate
from svtk.io.files import open_output
from svtk.io.provenance import require_same
from svtk.io.tables.writing import write_table
from svtk.io.text import read_groups
from svtk.models.ubm import encode_diag_gmm, load_statistics, load_ubm, save_statistics, save_ubm
from svtk.progress import progress
from svtk.seeding import generator
from svtk.stages.inputs import entries, open_features

_update_options = options(
    click.option(
        "--variance-floor", type=SHARE, default=training.VARIANCE_FLOOR, help="As a share of the data's variance."
    ),
    click.option(
        "--min-count", type=Number(0), default=training.MIN_COUNT, help="Re-seed components with fewer frames."
    ),
)


def _log_pass(label: str, stats: Statistics, min_count: float) -> None:
    starved = f"; re-seeded {count} starved components" if (count := (stats.counts < min_count).sum()) else ""
    log.info(
        "%s: log-likelihood %.5f per frame over %d frames%s",
        label,
        stats.log_likelihood / stats.frames,
        stats.frames,
        starved,
    )


@stage("train-ubm --num-gauss 256 scp:train.scp ubm.npz")
@arguments("FEATS: UBM")
@click.option("--num-gauss", type=click.IntRange(1, 16384), default=256, help="Components.")
@click.option("--num-iters", type=COUNT, default=6, help="Passes over all the frames, after the start.")
@click.option(
    "--init-frames", type=click.IntRange(1), default=200000, help="Size of the sample that the start is grown on."
)
@_update_options
@seed_option
def train_ubm(
    feats: str,
    ubm: str,
    num_gauss: int,
    num_iters: int,
    init_frames: int,
    variance_floor: float,
    min_count: float,
    seed: int,
) -> None:
    """Train a diagonal GMM by EM on one machine.

    It grows by splitting on a sample of frames, then streams all of them once per pass.
    """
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


@stage("acc-ubm-stats ubm.npz scp:part1.scp stats1.npz")
@arguments("UBM FEATS: STATS")
def acc_ubm_stats(ubm: str, feats: str, stats: str) -> None:
    """Accumulate one shard's statistics for an EM pass."""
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


@stage("update-ubm ubm.npz scp:train.scp stats1.npz stats2.npz next.npz")
@arguments("UBM FEATS: STATS... UPDATED")
@_update_options
def update_ubm(
    ubm: str, feats: str, stats: tuple[str, ...], updated: str, variance_floor: float, min_count: float
) -> None:
    """Sum the shards' statistics and finish the EM pass.

    The shards must cover each key of FEATS exactly once. Its frames are not read.
    """
    loaded = load_ubm(ubm)
    table = open_features(feats, loaded)
    total, owners = None, dict.fromkeys(table.keys(), "")
    for name in stats:
        shard = load_statistics(name)
        require_same(loaded, shard, "ubm")
        require_same(table, shard, "front_end")
        sums, keys = shard.model
        for key in keys:
            if owners.get(key) != "":
                fault = f"is given twice: it is also in {owners[key]}" if key in owners else f"is not in {feats}"
                raise InputError(f"{name}: the utterance {key!r} {fault}")
            owners[key] = name
        total = sums if total is None else total + sums
    if total is None or not all(owners.values()):
        missing = [key for key, owner in owners.items() if not owner]
        raise InputError(f"a shard is missing: no statistics for {len(missing)} utterances of {feats}: {some(missing)}")
    _log_pass(ubm, total, min_count)
    save_ubm(updated, training.update(loaded.model, total, variance_floor, min_count), shard.record.front_end)


@stage("convert-ubm ubm.npz final.dubm")
@arguments("UBM CONVERTED")
@click.option("--to", type=click.Choice(["kaldi", "npz"]), help="Default: npz if CONVERTED ends in .npz, else kaldi.")
def convert_ubm(ubm: str, converted: str, to: str | None) -> None:
    """Convert a UBM to or from Kaldi's final.dubm.

    That form is rounded to float32 and names no front end, so it counts as another UBM: adapt the means again.
    """
    loaded = load_ubm(ubm)
    if to == "npz" or (to is None and converted.endswith(".npz")):
        save_ubm(converted, loaded.model, loaded.record.front_end)
    else:
        with open_output(converted) as file:
            file.write(encode_diag_gmm(loaded.model))


@stage("map-adapt --spk2utt data/dev/spk2utt ubm.npz scp:dev.scp ark:means.ark")
@arguments("UBM FEATS: MEANS:")
@spk2utt_option
@relevance_option
@click.option(
    "--parts", type=click.IntRange(0, 1000), default=0, help="Cut the frames into parts and adapt each; 0 for none."
)
@click.option("--repeats", type=click.IntRange(1, 1000), default=1, help="How many times to shuffle and cut.")
@click.option("--whole/--no-whole", default=False, help="Add the whole utterance after its parts.")
@click.option("--shuffle/--no-shuffle", default=True, help="Shuffle the frames, or cut them in time order.")
@seed_option
def map_adapt(
    ubm: str, feats: str, means: str, spk2utt: str | None, relevance: float,
    parts: int, repeats: int, whole: bool, shuffle: bool, seed: int,
) -> None:  # fmt: skip
    """Adapt the UBM's means: an M x D matrix for each key.

    With --parts, an entry stacks the matrices of all its parts.
    """
    loaded = load_ubm(ubm)
    gmm, table = loaded.model, open_features(feats, loaded)
    if not parts and (repeats > 1 or whole or not shuffle):
        raise InputError("--repeats, --whole and --no-shuffle need --parts")
    if parts * repeats > 5000:
        raise InputError(f"expected at most 5000 parts of an utterance, found {parts * repeats}")
    partition = Partition(parts, repeats, whole, shuffle) if parts else None
    groups = read_groups(spk2utt) if spk2utt else None
    if groups is not None:
        table.require((utterance for utterances in groups.values() for utterance in utterances), "utterance")

    def adapt(key: str, recordings: Iterator[np.ndarray]) -> np.ndarray:
        if partition is None:
            return map_means(gmm, whole_statistics(gmm, recordings), relevance)
        frames = np.concatenate(list(recordings))
        with located(f"{feats}: key {key!r}"):
            return map_means(gmm, part_statistics(gmm, frames, partition, generator(seed, key)), relevance).reshape(
                -1, gmm.dim
            )

    if groups is None:
        adapted = ((key, adapt(key, iter([frames]))) for key, frames in entries(table))
    else:
        adapted = ((key, adapt(key, map(table.__getitem__, groups[key]))) for key in progress(groups, "models"))
    record = replace(
        loaded.record, kind="means", relevance=relevance, front_end=loaded.record.front_end or table.record.front_end
    )
    log.info("%d done", write_table(means, record, adapted))
