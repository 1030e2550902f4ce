"""Training a speaker network, from a corpus to an ONNX file."""

import logging
from pathlib import Path

import torch

from svtk.augment.policy import Policy
from svtk.corpus.sessions import Session
from svtk.network.inputs import OUR_INPUT
from svtk.network.settings import Schedule, SpeakerTask
from svtk.network.training.crops import SpeakerBatches
from svtk.network.training.export import to_onnx
from svtk.network.training.loop import fit
from svtk.network.training.speaker_model import MarginClassifier, SpeakerNetwork
from svtk.network.training.speech import SpeechCorpus

log = logging.getLogger(__name__)


def train_speaker_network(
    sessions: list[Session], policy: Policy, task: SpeakerTask, schedule: Schedule, checkpoint: Path, workers: int
) -> bytes | None:
    """The ONNX file's bytes; or None under torchrun, in every process but the first."""
    batches = SpeakerBatches(SpeechCorpus(sessions, task.balance), policy)
    torch.manual_seed(schedule.seed)
    network = SpeakerNetwork(OUR_INPUT.num_bands, task)
    weights = sum(each.numel() for each in network.parameters())
    log.info("%d weights; %d speakers at %d speeds", weights, len(batches.corpus.speakers), len(policy.speeds))
    if not fit(MarginClassifier(network, batches.classes, task), batches, schedule, checkpoint, workers):
        return None
    return to_onnx(network, OUR_INPUT.num_bands, OUR_INPUT.metadata())
