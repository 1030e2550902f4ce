"""Stages that train and adapt GMMs."""

from typing import Any

import click

from svtk.cli.options import relevance_option, spk2utt_option
from svtk.cli.stage import COUNT, SHARE, Number, arguments, options, seed_option, stage
from svtk.gmm.training import INIT_FRAMES, MIN_COUNT, VARIANCE_FLOOR
from svtk.stages.gmm import training

_update_options = options(
    click.option("--variance-floor", type=SHARE, default=VARIANCE_FLOOR, help="As a share of the data's variance."),
    click.option("--min-count", type=Number(0), default=MIN_COUNT, help="Re-seed components with fewer frames."),
)


@stage("train-ubm --num-gauss 256 scp:train.scp ubm.npz")
@arguments("FEATS: UBM")
@click.option("--num-gauss", type=click.IntRange(1, 16384), default=256, help="Components.")
@click.option("--num-iters", type=COUNT, default=6, help="Passes over all the frames, after the start.")
@click.option(
    "--init-frames", type=click.IntRange(1), default=INIT_FRAMES, help="Size of the sample that the start is grown on."
)
@_update_options
@seed_option
def train_ubm(**given: Any) -> None:
    """Train a diagonal GMM by EM on one machine.

    It grows by splitting on a sample of frames, then streams all of them once per pass.
    """
    training.train_ubm(**given)


@stage("acc-ubm-stats ubm.npz scp:part1.scp stats1.npz")
@arguments("UBM FEATS: STATS")
def acc_ubm_stats(**given: Any) -> None:
    """Accumulate one shard's statistics for an EM pass."""
    training.acc_ubm_stats(**given)


@stage("update-ubm ubm.npz scp:train.scp stats1.npz stats2.npz next.npz")
@arguments("UBM FEATS: STATS... UPDATED")
@_update_options
def update_ubm(**given: Any) -> None:
    """Sum the shards' statistics and finish the EM pass.

    The shards must cover each key of FEATS exactly once. Its frames are not read.
    """
    training.update_ubm(**given)


@stage("convert-ubm ubm.npz final.dubm")
@arguments("UBM CONVERTED")
@click.option("--to", type=click.Choice(["kaldi", "npz"]), help="Default: npz if CONVERTED ends in .npz, else kaldi.")
def convert_ubm(**given: Any) -> None:
    """Convert a UBM to or from Kaldi's final.dubm.

    That form is rounded to float32 and names no front end, so it counts as another UBM: adapt the means again.
    """
    training.convert_ubm(**given)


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
def map_adapt(**given: Any) -> None:
    """Adapt the UBM's means: an M x D matrix for each key.

    With --parts, an entry stacks the matrices of all its parts.
    """
    training.map_adapt(**given)
