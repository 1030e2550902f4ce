"""The stage that writes augmented audio."""

from typing import Any

import click

from svtk.augment.policy import Policy
from svtk.cli.audio.options import skip_bad_option
from svtk.cli.settings import pop_settings, settings_options
from svtk.cli.stage import arguments, seed_option, stage
from svtk.stages.audio import augmentation


@stage("augment-data --copies 2 --noise-folder musan/noise data/train data/train-augmented", reads_audio=True)
@arguments("DATA NEW")
@click.option("--copies", type=click.IntRange(1, 1000), default=1, help="Copies of each utterance.")
@seed_option
@skip_bad_option
@click.option("--replace", is_flag=True, help="Overwrite files in NEW that svtk did not write.")
@settings_options(Policy)
def augment_data(copies: int, seed: int, **given: Any) -> None:
    """Write augmented copies of a data directory's utterances, as a new one with its audio.

    They are the copies that `extract-features --copies` makes without storing them. Trials are not copied.
    """
    policy = Policy(**pop_settings(Policy, given))
    augmentation.augment_data(copies=augmentation.Copies(copies, policy, seed), **given)
