"""Stages that train the i-vector extractor and use it."""

from typing import Any

import click

from svtk.cli.options import spk2utt_option
from svtk.cli.stage import COUNT, arguments, stage
from svtk.stages.ivector import extractor as stages
from svtk.stages.ivector import statistics


@stage("compute-ivector-stats ubm.npz scp:train.scp ark,scp:stats.ark,stats.scp")
@arguments("UBM FEATS: STATS:")
@spk2utt_option
def compute_ivector_stats(**given: Any) -> None:
    """Store each utterance's Baum-Welch statistics.

    The other i-vector stages take this table in place of FEATS, and then make no pass over the frames.
    """
    statistics.compute_ivector_stats(**given)


@stage("train-ivector-extractor --rank 200 ubm.npz scp:train.scp extractor.npz")
@arguments("UBM FEATS: EXTRACTOR")
@click.option("--rank", type=click.IntRange(1, 1024), default=200, help="Dimensions of an i-vector.")
@click.option("--num-iters", type=COUNT, default=5, help="Passes of EM, after the start from a PCA.")
def train_ivector_extractor(**given: Any) -> None:
    """Train the total-variability matrix on one machine.

    FEATS is features, or the table of compute-ivector-stats. The statistics of features are computed once, and kept in
    a file in TMPDIR.
    """
    stages.train_ivector_extractor(**given)


@stage("acc-ivector-stats ubm.npz extractor.npz scp:part1.scp sums1.npz")
@arguments("UBM EXTRACTOR FEATS: SUMS")
def acc_ivector_stats(**given: Any) -> None:
    """Accumulate one shard's sums for an EM pass of the extractor."""
    stages.acc_ivector_stats(**given)


@stage("update-ivector-extractor extractor.npz scp:stats.scp sums1.npz sums2.npz next.npz")
@arguments("EXTRACTOR FEATS: SUMS... UPDATED")
def update_ivector_extractor(**given: Any) -> None:
    """Add the shards' sums and finish the extractor's EM pass.

    The shards must cover each key of FEATS exactly once. Its entries are not read.
    """
    stages.update_ivector_extractor(**given)


@stage("extract-ivectors ubm.npz extractor.npz scp:dev.scp ark,scp:ivectors.ark,ivectors.scp")
@arguments("UBM EXTRACTOR FEATS: VECTORS:")
@spk2utt_option
def extract_ivectors(**given: Any) -> None:
    """Extract an i-vector for each utterance.

    FEATS is features, or the table of compute-ivector-stats. With --spk2utt, a model's statistics are summed.
    """
    stages.extract_ivectors(**given)
