"""Stages that label speech and write augmented audio."""

from typing import Any

import click

from svtk.augment.policy import Policy
from svtk.cli.methods.features import audio_options, pop_front_end, skip_bad_option
from svtk.cli.settings import pop_settings, settings_options
from svtk.cli.stage import arguments, seed_option, stage
from svtk.stages import augmentation, speech


@stage("detect-speech --vad silero --write-utt2dur utt2dur scp:data/dev/wav.scp ark,scp:vad.ark,vad.scp")
@arguments("WAVS: LABELS:")
@audio_options
def detect_speech(**given: Any) -> None:
    """Write speech labels, as in Kaldi's vad.scp, and durations.

    A frame gets 1 if extract-features would keep it with the same options, and else 0.
    """
    front_end = pop_front_end(given)
    speech.detect_speech(front_end=front_end, **given)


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
