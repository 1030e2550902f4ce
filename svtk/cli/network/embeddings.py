"""Commands for running a speaker network: the shipped one, or an ONNX file."""

from typing import Any

import click

from svtk.cli.jobs.options import pool_options
from svtk.cli.stage import PATH, arguments, options, stage
from svtk.frontend.settings import NETWORK_DETECTOR
from svtk.io.text import write_lines
from svtk.network.inputs import MODEL_KINDS
from svtk.network.onnx_file import load_network
from svtk.stages.network import embeddings

kind_option = click.option(
    "--model-kind", type=click.Choice(list(MODEL_KINDS)), help="Its publisher, if the file does not say."
)
model_options = options(
    click.option("--model", type=PATH, help="An ONNX file, or hf:OWNER/NAME/FILE. Default: the shipped network."),
    kind_option,
)


@stage("extract-embeddings scp:wav.scp ark,scp:emb.ark,emb.scp")
@arguments("WAVS: VECTORS:")
@model_options
@click.option("--vad", type=click.Choice([*NETWORK_DETECTOR, "none"]), default="network", help="What finds the speech.")
@click.option("--speech", type=PATH, help="Labels in place of the detector: a table such as scp:vad.scp, or RTTM.")
@click.option("--segments", type=PATH, help="Kaldi's `utterance recording start end [channel]` lines, or RTTM.")
@click.option(
    "--skip-bad", is_flag=True, help="List and leave out utterances that are unreadable, too short or silent."
)
@pool_options
def extract_embeddings(**given: Any) -> None:
    """Write a network's speaker embedding of each utterance.

    WAVS is `scp:wav.scp`. Audio at any rate is brought to 16 kHz.
    """
    embeddings.extract_embeddings(**given)


@stage("check-network --model campplus.onnx --model-kind 3d-speaker")
@model_options
def check_network(model: str | None, model_kind: str | None) -> None:
    """Print a network's digest, the size of its embeddings and its kind, or why svtk cannot use it."""
    network = load_network(model, model_kind)
    write_lines("-", [f"network: {network.digest}", f"size: {network.size()}", f"kind: {network.kind}"])
