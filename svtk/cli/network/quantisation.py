"""The command that makes a speaker network faster."""

from typing import Any

import click

from svtk.cli.network.embeddings import kind_option
from svtk.cli.stage import arguments, stage


@stage("quantise-network speaker.onnx data/train fast.onnx", reads_audio=True)
@arguments("MODEL DATA NEW")
@kind_option
@click.option("--noise-folder", default="", help="Recorded noises for the crops. Default: all are generated.")
def quantise_network(**given: Any) -> None:
    """Make a network faster, by running its convolutions on 8-bit integers.

    The data directory DATA gives each layer's range of values. NEW is written only if the embeddings hardly change.
    """
    from svtk.stages.network import quantisation

    quantisation.quantise_network(**given)
