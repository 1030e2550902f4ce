"""Commands that train a network."""

from dataclasses import replace
from typing import Any

import click

from svtk.augment.policy import Policy
from svtk.cli.settings import pop_settings, settings_options
from svtk.cli.stage import COUNT, arguments, stage
from svtk.network.settings import DETECTOR_SCHEDULE, POLICY, Schedule, SpeakerTask
from svtk.stages.network import training

workers_option = click.option(
    "--workers", type=COUNT, default=0, help="More processes that make the batches. They do not change the result."
)


@stage("train-network --noise-folder musan/noise data/train speaker.onnx", reads_audio=True)
@arguments("DATA MODEL")
@settings_options(Schedule)
@click.option("--weights", metavar="FILE", help="Also write the trainable weights here, for a later --start-from.")
@click.option("--start-from", metavar="FILE", help="Go on from an earlier run's --weights. The speakers may differ.")
@workers_option
@settings_options(SpeakerTask)
@settings_options(POLICY)
def train_network(**given: Any) -> None:
    """Train a speaker network on a Kaldi data directory, and write it as an ONNX file. Needs the extra `train`.

    A checkpoint is kept beside MODEL, so the same command goes on after a kill. It uses a GPU if there is one, and
    several processes under `torchrun -m svtk train-network`.
    """
    schedule, task = Schedule(**pop_settings(Schedule, given)), SpeakerTask(**pop_settings(SpeakerTask, given))
    training.train_network(policy=replace(POLICY, **pop_settings(Policy, given)), task=task, schedule=schedule, **given)


@stage("train-detector data/train data/words noise music detector.onnx", reads_audio=True)
@arguments("DATA WORDS SOUNDS... MODEL")
@settings_options(DETECTOR_SCHEDULE)
@workers_option
def train_detector(**given: Any) -> None:
    """Train a speech detector like the shipped one. Needs the extra `train`.

    The data directory DATA holds sentences, and WORDS single words. Each of SOUNDS is a folder of noises or music.
    """
    training.train_detector(schedule=replace(DETECTOR_SCHEDULE, **pop_settings(Schedule, given)), **given)
