"""Stages that make vectors."""

from typing import Any

import click

from svtk.cli.options import relevance_option, spk2utt_option
from svtk.cli.stage import COUNT, CommaList, arguments, stage
from svtk.stages.vectors import supervectors


@stage("make-supervectors ubm.npz ark:means.ark ark:vectors.ark")
@arguments("UBM MEANS: VECTORS:")
@click.option(
    "--root-lengths",
    is_flag=True,
    help="Scale each component's part to the square root of its length, so that a few cannot dominate.",
)
@click.option("--unit-length", "unit", is_flag=True, help="Scale each vector to length 1, as normalise-length would.")
def make_supervectors(**given: Any) -> None:
    """Scale and stack adapted means, so that a dot product is the KL kernel.

    An entry with several parts gives a matrix, with one row for each.
    """
    supervectors.make_supervectors(**given)


@stage("normalise-length ark:vectors.ark ark:unit.ark")
@arguments("VECTORS: NORMALISED:")
def normalise_length(**given: Any) -> None:
    """Scale each vector to length 1."""
    supervectors.normalise_length(**given)


@stage("taylor-orders --order 1 ubm.npz ark:means.ark scp:dev.scp pairs ark:-")
@arguments("UBM MEANS: FEATS: PAIRS VECTORS:")
@click.option(
    "--order", type=CommaList(click.IntRange(0, 3)), default="0,1,2,3", help="Orders, side by side in one vector."
)
@click.option("--top-c", type=COUNT, default=10, help="The UBM's best components kept for a frame; 0 is exact.")
@click.option("--at", type=click.Choice(["model", "ubm"]), default="model", help="Whose means the orders are taken at.")
@spk2utt_option
@relevance_option
def taylor_orders(**given: Any) -> None:
    """Compute unnormalised Taylor orders for each `model utterance` line of PAIRS.

    Keys are `model,utterance`, in the order of PAIRS. Pipe them: all four orders take 100 kB a pair. With `--at ubm`
    there is one vector for each utterance of PAIRS, under its own key, and MEANS is not read. With --spk2utt, the
    second column names models, whose utterances are joined. --relevance is for order 0, which adapts the utterance.
    """
    supervectors.taylor_orders(**given)
