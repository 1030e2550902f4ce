"""Stages for whitening and PLDA. `plda` belongs to the group `score`."""

from typing import Any

import click

from svtk.cli.options import cohort_options, spk2utt_option
from svtk.cli.stage import COUNT, PATH, TABLE, Number, arguments, stage
from svtk.stages.vectors import plda as stages


@stage("train-whitening scp:ivectors.scp whitening.npz")
@arguments("VECTORS:... PROJECTION")
def train_whitening(**given: Any) -> None:
    """Train a projection that centres and whitens, for apply-projection."""
    stages.train_whitening(**given)


@stage("train-plda --utt2spk data/train/utt2spk scp:ivectors.scp plda.npz")
@arguments("VECTORS:... PLDA")
@click.option(
    "--utt2spk", type=PATH, required=True, multiple=True, help="`key speaker` lines; a second file maps those in turn."
)
@click.option("--num-iters", type=COUNT, default=10, help="Passes of EM.")
@click.option(
    "--smoothing",
    type=Number(0, 1e6, min_open=True),
    default=1.0,
    help="The weight of the covariances' prior, in speakers or sessions for each dimension.",
)
def train_plda(**given: Any) -> None:
    """Train two-covariance PLDA on i-vectors or embeddings.

    Give it raw vectors: the model includes their centring, whitening and length normalisation.
    """
    stages.train_plda(**given)


@stage("adapt-plda plda.npz scp:unlabelled.scp adapted.npz")
@arguments("PLDA VECTORS: ADAPTED")
@click.option("--within-covar-scale", type=Number(0), help="Share of the excess variance added to W.")
@click.option("--between-covar-scale", type=Number(0), help="Share of the excess variance added to B.")
@click.option("--mean-diff-scale", type=Number(0), help="How much the move of the mean counts as variance.")
@click.option("--normalise-length/--no-normalise-length", default=None, help="Scale the centred vectors first.")
def adapt_plda(**given: Any) -> None:
    """Adapt PLDA to a new domain, from unlabelled vectors.

    The model takes their mean, and widens wherever they vary more than it allows.

    For Kaldi's plda file this is ivector-adapt-plda, with its defaults: scales of 0.3, 0.7 and 1, and no
    normalisation. An .npz model takes raw vectors, so they are normalised, and the scales are 0.75, 0.25 and 0.
    """
    stages.adapt_plda(**given)


@stage("convert-plda plda.npz plda")
@arguments("PLDA CONVERTED")
@click.option("--to", type=click.Choice(["kaldi", "npz"]), help="Default: npz if CONVERTED ends in .npz, else kaldi.")
def convert_plda(**given: Any) -> None:
    """Convert PLDA to or from Kaldi's plda file. Both forms give the same scores."""
    stages.convert_plda(**given)


@stage("score plda --spk2utt data/dev/spk2utt plda.npz scp:ivectors.scp scp:ivectors.scp data/dev/trials scores")
@arguments("PLDA MODELS: VECTORS: TRIALS SCORES")
@spk2utt_option
@click.option("--num-utts", type=TABLE, help="How many utterances each of MODELS is the mean of: Kaldi's num_utts.ark.")
@click.option(
    "--normalise-length/--no-normalise-length", default=True, help="Scale vectors to the length that the model expects."
)
@cohort_options
def plda(**given: Any) -> None:
    """PLDA's log-likelihood ratio, from our model or Kaldi's plda file.

    With --spk2utt, each of a model's utterances counts as a session. A model that is already a mean counts as many
    sessions as --num-utts says, or else as one.
    """
    stages.score_plda(**given)
