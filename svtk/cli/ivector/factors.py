"""Stages for inter-session variability (ISV) modelling and joint factor analysis (JFA)."""

from typing import Any

import click

from svtk.cli.options import spk2utt_option
from svtk.cli.stage import COUNT, PATH, POSITIVE, arguments, options, stage
from svtk.ivector.factor_training import CHANNEL_RANK, VOICE_RANK
from svtk.stages.ivector import factors as stages

_RANK = click.IntRange(1, 1024)
_training_options = options(
    arguments("UBM FEATS: MODEL"),
    click.option(
        "--utt2spk",
        type=PATH,
        multiple=True,
        required=True,
        help="Each session's speaker. Give it again for a list that maps those in turn, such as model2spk.",
    ),
    click.option(
        "--channel-rank",
        type=_RANK,
        help=f"Directions in which sessions differ. Default: {CHANNEL_RANK}, or fewer if the data are few.",
    ),
    click.option("--relevance", type=POSITIVE, default=4.0, help="MAP's r, for the diagonal part of a speaker."),
    click.option("--num-iters", type=COUNT, default=10, help="Passes of EM, after the start from a PCA."),
)
_scoring_options = options(arguments("UBM MODEL MODELS: FEATS: TRIALS SCORES"), spk2utt_option)


@stage("train-isv --utt2spk data/train/utt2spk ubm.npz scp:train.scp isv.npz")
@_training_options
def train_isv(**given: Any) -> None:
    """Train an inter-session variability model: the directions in which one speaker's sessions differ.

    FEATS is features, or the table of compute-ivector-stats. Each entry is one session.
    """
    stages.train_isv(**given)


@stage("train-jfa --utt2spk data/train/utt2spk ubm.npz scp:train.scp jfa.npz")
@_training_options
@click.option(
    "--voice-rank",
    type=_RANK,
    help=f"Directions in which speakers differ. Default: {VOICE_RANK}, or a fifth of the speakers if that is fewer.",
)
@click.option(
    "--train-diagonal/--no-train-diagonal",
    default=False,
    help="Fit the diagonal part by EM, starting from --relevance. It harms a model of few speakers.",
)
def train_jfa(**given: Any) -> None:
    """Train a joint factor analysis: the directions in which speakers differ, and those in which sessions do.

    FEATS is features, or the table of compute-ivector-stats. Each entry is one session.
    """
    stages.train_jfa(**given)


@stage("score isv --spk2utt data/dev/spk2utt ubm.npz isv.npz scp:dev.scp scp:dev.scp data/dev/trials scores")
@_scoring_options
def isv(**given: Any) -> None:
    """The linear score of a model from train-isv, without each session's channel.

    MODELS has the enrolments and FEATS the tests, each as features or as the table of compute-ivector-stats. With
    --spk2utt, each of a model's utterances is a session.
    """
    stages.score_factors("isv", **given)


@stage("score jfa --spk2utt data/dev/spk2utt ubm.npz jfa.npz scp:dev.scp scp:dev.scp data/dev/trials scores")
@_scoring_options
def jfa(**given: Any) -> None:
    """The linear score of a model from train-jfa. The arguments are those of score isv."""
    stages.score_factors("jfa", **given)
