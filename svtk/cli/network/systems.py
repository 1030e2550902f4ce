"""The command that makes a system of a network."""

from typing import Any

import click

from svtk.cli.corpus.builders import url_option
from svtk.cli.jobs.options import pool_options
from svtk.cli.network.embeddings import kind_option, model_options
from svtk.cli.settings import pop_settings, settings_options
from svtk.cli.stage import PATH, arguments, stage
from svtk.cli.system.batch import sound_options, system_option
from svtk.stages.network import systems
from svtk.system.folder import BUNDLED
from svtk.system.training.network import NetworkDesign


@stage("make-system --model campplus.onnx --model-kind 3d-speaker my-system", reads_audio=True)
@arguments("NEW")
@click.option("--model", type=PATH, required=True, help="An ONNX file, or hf:OWNER/NAME/FILE on Hugging Face.")
@kind_option
@click.option(
    "--data",
    type=PATH,
    help="Speech to calibrate on: a folder of speaker/session/file, or a Kaldi data directory. "
    "Default: download LibriSpeech's dev-clean (337 MB) into the user's cache, once.",
)
@url_option
@click.option(
    "--channels", type=click.IntRange(3, 2000), default=systems.CHANNELS, help="Random channels for the calibration."
)
@click.option("--calibration/--no-calibration", default=True, help="Without it, calibrate-system must follow.")
@click.option("--system", type=PATH, help="A system whose branches are to stay beside the network's. Default: none.")
@click.option("--train", type=PATH, help="A Kaldi data directory of other speakers, for branches with WCCN and S-norm.")
@settings_options(NetworkDesign)
@sound_options
@pool_options
def make_system(**given: Any) -> None:
    """Make a calibrated system in the folder NEW from a speaker network, such as a published one.

    NEW holds a copy of the network, and works with --system as any other system does. The calibration learns from
    short, degraded and shared-channel versions of the speech, and needs ten speakers with two sessions each.
    """
    systems.make_system(design=NetworkDesign(**pop_settings(NetworkDesign, given)), **given)


@stage("add-network --model campplus.onnx --model-kind 3d-speaker --system mine data/train new", reads_audio=True)
@arguments("DATA NEW")
@model_options
@system_option
@settings_options(NetworkDesign)
@sound_options
@pool_options
def add_network(system: str | None, data: str, **given: Any) -> None:
    """Copy a system into NEW, with a network's branches beside its own.

    It is short for make-system --system SYSTEM --train DATA --no-calibration NEW.
    """
    design = NetworkDesign(**pop_settings(NetworkDesign, given))
    systems.make_system(system=system or str(BUNDLED), train=data, calibration=False, design=design, **given)
