"""Stages that train and apply linear projections."""

from typing import Any

import click

from svtk.cli.stage import COUNT, PATH, POSITIVE, SHARE, arguments, options, seed_option, stage
from svtk.stages.vectors import projections

_training_options = options(
    arguments("VECTORS:... PROJECTION"),
    click.option(
        "--utt2spk",
        type=PATH,
        multiple=True,
        help="`key class` lines; a second file maps those classes in turn. Default: each entry is a class of parts.",
    ),
    click.option("--sample", type=COUNT, default=0, help="Train on this many entries, drawn at random; 0 for all."),
    seed_option,
)
_regularisation_option = click.option(
    "--regularisation", type=POSITIVE, default=1.0, help="Added to the within-class variances, in units of their mean."
)


@stage("train-lda --utt2spk data/train/utt2spk ark:train.ark lda.npz")
@_training_options
@click.option("--rank", type=click.IntRange(1), help="Dimensions kept. Default: one fewer than the classes.")
@_regularisation_option
def train_lda(**given: Any) -> None:
    """Train a regularised Fisher LDA."""
    projections.train_lda(**given)


@stage("train-nap --rank 64 --utt2spk data/train/utt2spk ark:train.ark nap.npz")
@_training_options
@click.option("--rank", type=click.IntRange(1), default=64, help="Directions removed.")
@click.option("--max-rank-share", type=SHARE, help="For small sets: lower the rank to this share of the vectors.")
@click.option("--one-class", is_flag=True, help="Use no labels: remove the directions in which all vectors vary most.")
def train_nap(**given: Any) -> None:
    """Train a nuisance attribute projection, which also centres."""
    projections.train_nap(**given)


@stage("train-wccn --utt2spk data/train/utt2spk ark:train.ark wccn.npz")
@_training_options
@click.option("--rank", type=click.IntRange(1), help="Whiten only this many leading directions. Default: all.")
@_regularisation_option
def train_wccn(**given: Any) -> None:
    """Train a within-class covariance normalisation, which also centres."""
    projections.train_wccn(**given)


@stage("apply-projection lda.npz ark:vectors.ark ark:projected.ark")
@arguments("PROJECTION VECTORS: PROJECTED:")
def apply_projection(**given: Any) -> None:
    """Apply an LDA, NAP or WCCN."""
    projections.apply_projection(**given)
