"""The options of the commands that read a list of audio through a front end."""

from typing import Any

import click

from svtk.cli.settings import pop_settings, settings_options
from svtk.cli.stage import PATH, options
from svtk.frontend.settings import FrontEnd
from svtk.stages.features.kaldi_mfcc import read_mfcc_config

skip_bad_option = click.option(
    "--skip-bad", is_flag=True, help="List and leave out utterances that are unreadable, too short or silent."
)
audio_options = options(
    click.option("--segments", type=PATH, help="Kaldi's `utterance recording start end [channel]` lines, or RTTM."),
    click.option("--speech", type=PATH, help="Labels in place of the detector: a table such as scp:vad.scp, or RTTM."),
    skip_bad_option,
    click.option("--write-utt2dur", type=PATH, help="Write each key's seconds of audio here."),
    click.option("--write-utt2speech", type=PATH, help="Write each key's seconds of speech here."),
    click.option("--mfcc-config", type=PATH, help="Kaldi's mfcc.conf, in place of the defaults of the options below."),
    settings_options(FrontEnd),
)


def pop_front_end(given: dict[str, Any]) -> FrontEnd:
    """Take the front end out of the values of `audio_options`."""
    kaldi = given.pop("mfcc_config")
    return FrontEnd(**(read_mfcc_config(kaldi) if kaldi else {}) | pop_settings(FrontEnd, given))
