"""Stages that score trials."""

from typing import Any

import click

from svtk.cli.ivector.factors import isv, jfa
from svtk.cli.options import cohort_options, spk2utt_option
from svtk.cli.stage import COUNT, PATH, arguments, stage
from svtk.cli.vectors.plda import plda
from svtk.stages.scores.scoring import score_cosine, score_gmm, score_svm


@stage("score gmm ubm.npz ark:means.ark scp:dev.scp data/dev/trials scores")
@arguments("UBM MEANS: FEATS: TRIALS SCORES")
@click.option("--top-c", type=COUNT, default=5, help="The UBM's best components kept for a frame; 0 is exact.")
def gmm(**given: Any) -> None:
    """The mean over frames of the model's log-likelihood minus the UBM's."""
    score_gmm(**given)


@stage("score svm svm.npz ark:tests.ark data/dev/trials scores")
@arguments("MODELS VECTORS: TRIALS SCORES")
@click.option(
    "--also",
    type=(PATH, PATH),
    multiple=True,
    metavar="MODELS SCORES",
    help="Score other SVMs too, in the same pass over VECTORS.",
)
def svm(**given: Any) -> None:
    """The SVM's decision value, averaged over a test's parts.

    Models of several Taylor orders write one file for each: SCORES must then hold {order}, which stands for its number.
    """
    score_svm(**given)


@stage("score cosine --spk2utt data/dev/spk2utt scp:xvector.scp scp:xvector.scp data/dev/trials scores")
@arguments("MODELS: VECTORS: TRIALS SCORES")
@spk2utt_option
@cohort_options
def cosine(**given: Any) -> None:
    """The cosine between a model's vector and a test's, from any toolkit.

    A model with several utterances or rows is the mean of their unit vectors. A test's rows are scored and averaged.
    """
    score_cosine(**given)


score = click.Group(
    "score", [gmm, svm, cosine, plda, isv, jfa], help="Score trials with GMMs, SVMs, the cosine, PLDA, ISV or JFA."
)
