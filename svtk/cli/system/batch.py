"""Commands that make a system, and run one over a data directory."""

from dataclasses import replace
from typing import Any

import click

from svtk.augment.policy import KINDS
from svtk.cli.jobs.options import pool_options
from svtk.cli.settings import pop_settings, settings_options
from svtk.cli.stage import PATH, arguments, options, seed_option, stage
from svtk.cli.system.options import min_speech_option, weigh_option
from svtk.stages.system import adaptation
from svtk.stages.system import batch as stages
from svtk.system.calibration.fusion import FitSettings

system_option = click.option("--system", type=PATH, help="A system folder. Default: the bundled system.")
copied_system_option = click.option(
    "--system", type=PATH, help="A system folder, or a store for the system that it holds. Default: the bundled system."
)
sound_options = options(
    click.option("--noise-folder", type=PATH, default="", help="Recorded noises to use beside generated ones."),
    click.option("--room-folder", type=PATH, default="", help="Impulse responses to use in place of simulated rooms."),
)


@stage("apply-system data/eval scores", reads_audio=True)
@arguments("DATA SCORES")
@system_option
@click.option("--raw", is_flag=True, help="Leave out the calibration, and write the mean of the branches' scores.")
@click.option("--allow-no-speech", is_flag=True, help="Give a side with too little speech a ratio of 0, and list it.")
@click.option("--network-scores", type=PATH, help="Also write the plain cosines of the system's network here.")
@click.option("--summed", is_flag=True, help="A test may hold several voices, and a target is anyone who speaks in it.")
@weigh_option
@min_speech_option
@pool_options
def apply_system(**given: Any) -> None:
    """Score the trials of a Kaldi data directory, from audio to log-likelihood ratios."""
    stages.apply_system(**given)


@stage("calibrate-system data/dev my-system", reads_audio=True)
@arguments("DATA... NEW")
@copied_system_option
@click.option(
    "--channels",
    type=click.IntRange(3, 2000),
    default=stages.CHANNELS,
    help="Random channels to put both sides through.",
)
@sound_options
@click.option("--without", type=click.Choice(KINDS), multiple=True, help="A kind of channel to leave out.")
@settings_options(FitSettings)
@click.option("--trial-scores", type=PATH, help="Write the trials that were made, with held-out ratios, as a table.")
@click.option("--check", is_flag=True, help="Only check that DATA's trials have enough speakers, and write nothing.")
@seed_option
@pool_options
def calibrate_system(noise_folder: str, room_folder: str, without: tuple[str, ...], **given: Any) -> None:
    """Copy a system into NEW, calibrated on the labelled trials of one or more Kaldi data directories.

    It also makes short, degraded and shared-channel trials from them. DATA must not have the system's training
    speakers. Thirty speakers, each in two or more sessions, are a start.
    """
    shares: dict[str, Any] = {f"{kind}_share": 0.0 for kind in without}
    policy = replace(stages.CALIBRATION_POLICY, noise_folder=noise_folder, room_folder=room_folder, **shares)
    stages.calibrate_system(policy=policy, settings=FitSettings(**pop_settings(FitSettings, given)), **given)


@stage("adapt-system calls/ my-system", reads_audio=True)
@arguments("AUDIO... NEW")
@copied_system_option
@pool_options
def adapt_system(**given: Any) -> None:
    """Copy a system into NEW, adapted to a few dozen of your recordings. They need no labels.

    AUDIO is files, a folder, or scp:wav.scp. The recordings should be of the kind that you will compare, and mostly of
    different people.
    """
    adaptation.adapt_system(**given)


@stage("train-system --design conf/final.toml data/train uncalibrated-system", reads_audio=True)
@arguments("DATA SYSTEM")
@click.option("--design", type=PATH, required=True, help="A TOML file such as conf/final.toml.")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change a setting, as in seed=1.")
@pool_options
def train_system(system: str, **given: Any) -> None:
    """Train a system's UBMs and branches on altered crops of a Kaldi data directory.

    Each line of its spk2utt is a session, and model2spk, if it is there, names their speakers.
    """
    stages.train_system(folder=system, **given)


@stage("prepare-bundled-data /data/speech data", hidden=True)
@arguments("SPEECH DATA")
def prepare_bundled_data(speech: str, data: str) -> None:
    """Write the bundled system's lists and noises in DATA, from the public corpora in SPEECH."""
    from svtk.corpus.bundled import write_sets

    write_sets(speech, data)
