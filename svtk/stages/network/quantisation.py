"""The stage that makes a speaker network faster."""

import logging
from dataclasses import replace

import numpy as np

from svtk.audio.sound import Audio
from svtk.augment.policy import Policy
from svtk.corpus.dataset import load_data_dir
from svtk.errors import InputError, located, some
from svtk.io.files import open_output
from svtk.network.embedder import SHORTEST, Network
from svtk.network.inputs import FRAMES_A_SECOND
from svtk.network.onnx_file import load_network
from svtk.network.quantisation import MOST_ERROR, error_share, quantised
from svtk.network.settings import POLICY
from svtk.seeding import generator

CROPS = 400  # half of them set the ranges, and the others check the result
# As varied as in training, since a value beyond its layer's range is clipped.
CROP_POLICY = replace(POLICY, min_seconds=2.0, max_seconds=6.0, speeds=(1.0,))
log = logging.getLogger(__name__)


def _inputs(network: Network, folder: str, policy: Policy) -> list[np.ndarray]:
    """What the network hears of up to CROPS altered crops, taken evenly from a data directory's utterances."""
    data, inputs, useless = load_data_dir(folder), [], set[str]()
    keys = sorted(data.utterance_ids())
    for number in range(CROPS):
        audio = Audio(*data.utterance(key := keys[number * len(keys) // CROPS]).read())
        # The embedding of silence is far from any voice's, and would swell the variance that the error is held against.
        if audio.seconds < SHORTEST / FRAMES_A_SECOND or not audio.samples.any():
            useless.add(key)
            continue
        bands = network.input.bands(policy.draw(generator(0, str(number)), audio.seconds).apply(audio))[0]
        inputs.append(next(network.inputs(bands, np.ones(len(bands), bool))))
    if len(inputs) < CROPS / 2:
        raise InputError(f"{folder}: expected speech, found mostly silent or tiny utterances: {some(sorted(useless))}")
    if useless:
        log.warning("left out as silent or too short: %s", some(sorted(useless)))
    return inputs


def quantise_network(model: str, data: str, new: str, *, model_kind: str | None = None, noise_folder: str = "") -> None:
    """Write a copy of the ONNX file `model` whose convolutions run on integers, if its embeddings hardly change."""
    network = load_network(model, model_kind)
    inputs = _inputs(network, data, replace(CROP_POLICY, noise_folder=noise_folder))
    with located(model):
        copy = quantised(network, inputs[::2])
        error = error_share(network, copy, inputs[1::2])
    found = f"integers change the embeddings by {error:.2%} of their variance"
    if not error <= MOST_ERROR:
        raise InputError(f"{model}: {found}, and at most {MOST_ERROR:.0%} is safe. Use the network as it is")
    with open_output(new) as file:
        file.write(copy.content.tobytes())
    log.info("%s", found)
