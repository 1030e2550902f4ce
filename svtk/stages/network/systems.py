"""From a network to a calibrated system."""

import os
from dataclasses import replace

import numpy as np

from svtk.corpus.checks.overlap import fingerprints
from svtk.corpus.dataset import DataSet
from svtk.corpus.download import OPENSLR, cached_dev_clean
from svtk.corpus.pairing import across_sessions, read_speaker_folders
from svtk.errors import InputError
from svtk.jobs.pool import Pool
from svtk.network.onnx_file import load_network
from svtk.stages.system.batch import CALIBRATION_POLICY, IN_PROCESS, calibrated, load_with_audio
from svtk.system.folder import load_system, system_folder
from svtk.system.system import System
from svtk.system.training.calibrate import MIN_SPEAKERS
from svtk.system.training.caution import FIT, for_other_corpora
from svtk.system.training.network import POLICY, NetworkDesign, add_cosine, add_network

CHANNELS = 24  # fewer than calibrate-system's: a large network is slow, and its one or two scores need few weights


def _calibration_set(folder: str, seed: int) -> DataSet:
    """A data directory's own labelled trials, or else trials across the sessions of its speakers."""
    is_kaldi = os.path.exists(os.path.join(folder, "wav.scp"))
    data = load_with_audio(folder) if is_kaldi else read_speaker_folders(folder)
    return data if data.targets is not None else across_sessions(data, MIN_SPEAKERS, seed)


def make_system(
    new: str, *, model: str | None = None, model_kind: str | None = None, data: str | None = None, url: str = OPENSLR,
    system: str | None = None, train: str | None = None, design: NetworkDesign | None = None, calibration: bool = True,
    channels: int = CHANNELS, noise_folder: str = "", room_folder: str = "", pool: Pool = IN_PROCESS,
) -> None:  # fmt: skip
    """Write the system `new`: the cosine of the network `model` in each band, calibrated on the folder `data`.

    With no `data`, LibriSpeech's dev-clean is fetched from `url`. The branches of `system` stay beside the network's.
    With the data directory `train`, the network also gets branches with WCCN and S-norm, as `design` sets them.
    """
    if data and not calibration:
        raise InputError("--data is for the calibration, and --no-calibration leaves that out")
    network, design = load_network(model, model_kind), design or NetworkDesign()
    crops, trials = (
        replace(policy, noise_folder=noise_folder, room_folder=room_folder) for policy in (POLICY, CALIBRATION_POLICY)
    )
    made, training = load_system(system) if system else System((), ()), load_with_audio(train) if train else None
    with system_folder(new) as save:  # it refuses a changed folder before the download
        dev = _calibration_set(data or str(cached_dev_clean(url)), design.seed) if calibration else None
        if training:
            hashes = [each for each in (made.trained_on, fingerprints(training)) if each is not None]
            made = replace(made, trained_on=np.unique(np.concatenate(hashes)))
            made = add_network(made, network, training, crops, design, pool)
        else:
            made = add_cosine(made, network)
        if dev:
            made = for_other_corpora(calibrated(made, [dev], trials, channels, design.seed, FIT, pool).system)
        save(made)
