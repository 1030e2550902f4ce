"""Stages that make features."""

from typing import Any

import click

from svtk.augment.policy import Policy
from svtk.cli.audio.options import audio_options, pop_front_end
from svtk.cli.settings import pop_settings, settings_options
from svtk.cli.stage import PATH, SHARE, Number, arguments, seed_option, stage
from svtk.errors import InputError
from svtk.stages.audio.augmentation import Copies
from svtk.stages.features import extraction


@stage("extract-features --config conf/wide.conf scp:data/dev/wav.scp ark,scp:dev.ark,dev.scp")
@arguments("WAVS: FEATS:")
@audio_options
@click.option(
    "--speed", type=Number(0.5, 2), default=1.0, help="Play the audio this much faster: a new voice to train on."
)
@click.option(
    "--mu-law-share",
    type=SHARE,
    default=0.0,
    help="Pass about this share of the utterances through u-law, so that models trained on them expect its noise.",
)
@seed_option
@click.option(
    "--copies",
    type=click.IntRange(0, 1000),
    default=0,
    help="In place of each utterance, this many augmented copies of it. The options below need it.",
)
@click.option("--utt2spk", type=PATH, multiple=True, help="The utterances' speakers; a second file maps those in turn.")
@click.option("--write-utt2spk", type=PATH, help="Write the copies' speakers here. Each speed is another speaker.")
@click.option("--write-augmentations", type=PATH, help="Write what was done to each copy here, as `key JSON` lines.")
@settings_options(Policy)
def extract_features(copies: int, **given: Any) -> None:
    """Turn audio into a frames x dimensions matrix for each utterance.

    WAVS is `scp:wav.scp`. The defaults are the Taylor paper's front end.
    """
    front_end, policy = pop_front_end(given), pop_settings(Policy, given)
    if policy and not copies:
        raise InputError(f"--{next(iter(policy)).replace('_', '-')} needs --copies")
    plan = Copies(copies, Policy(**policy), given["seed"]) if copies else None
    extraction.extract_features(front_end=front_end, copies=plan, **given)


@stage("contaminate data/dev scp:dev.scp ark:mixed.ark")
@arguments("DATA FEATS: MIXED:")
@click.option("--share", type=SHARE, default=0.2, help="How much of each enrolment is replaced.")
@seed_option
def contaminate(**given: Any) -> None:
    """Replace the end of each enrolment with another speaker's frames, as a diarisation error would.

    The intruder is another model of DATA, one that the key shows to be a different speaker of the same sex.
    """
    extraction.contaminate(**given)
