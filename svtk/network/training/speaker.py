"""Training a speaker network, from a corpus to an ONNX file."""

import io
import logging
import pickle
from pathlib import Path

import torch

from svtk.augment.policy import Policy
from svtk.corpus.sessions import Session
from svtk.errors import InputError
from svtk.network.inputs import OUR_INPUT
from svtk.network.settings import Schedule, SpeakerTask
from svtk.network.training.crops import SpeakerBatches
from svtk.network.training.export import to_onnx
from svtk.network.training.loop import fit
from svtk.network.training.speaker_model import MarginClassifier, SpeakerNetwork
from svtk.network.training.speech import SpeechCorpus

log = logging.getLogger(__name__)


def _load_weights(network: SpeakerNetwork, weights: bytes) -> None:
    try:
        network.load_state_dict(torch.load(io.BytesIO(weights), weights_only=True))
    except (RuntimeError, pickle.UnpicklingError, EOFError):
        raise InputError(
            "expected --start-from to name what --weights wrote, with the same --planes, --width, --blocks and --size"
        ) from None


def train_speaker_network(
    sessions: list[Session], policy: Policy, task: SpeakerTask, schedule: Schedule, start: bytes | None,
    checkpoint: Path, workers: int,
) -> tuple[bytes, bytes] | None:  # fmt: skip
    """The ONNX file and the trainable weights; or None under torchrun, in every process but the first.

    `start` is the trainable weights of an earlier run. The classes are learnt anew, so the speakers may differ.
    """
    batches = SpeakerBatches(SpeechCorpus(sessions, task.balance), policy)
    torch.manual_seed(schedule.seed)
    network = SpeakerNetwork(OUR_INPUT.num_bands, task)
    if start is not None:
        _load_weights(network, start)
    count = sum(each.numel() for each in network.parameters())
    log.info("%d weights; %d speakers at %d speeds", count, len(batches.corpus.speakers), len(policy.speeds))
    if not fit(MarginClassifier(network, batches.classes, task), batches, schedule, checkpoint, workers):
        return None
    torch.save(network.state_dict(), weights := io.BytesIO())
    return to_onnx(network, OUR_INPUT.num_bands, OUR_INPUT.metadata(), spans=True), weights.getvalue()
