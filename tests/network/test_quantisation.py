"""quantise-network, on a small convolutional network with random weights."""

import numpy as np
import onnx
import pytest
from helpers import lines_of, text, wav
from in_process import refused, svtk
from networks import network_options
from onnx import TensorProto, helper, numpy_helper
from sounds import distinct_voice, pcm

from svtk.io.tables.reading import Table
from svtk.stages.network import quantisation

KIND = "--model-kind", "3d-speaker"


@pytest.fixture(autouse=True)
def voices(monkeypatch, rng):
    monkeypatch.setattr(quantisation, "CROPS", 40)
    text("data/wav.scp", *(f"{n} {wav(f'{n}.wav', pcm(distinct_voice(rng).speak(rng, 3)))}" for n in range(8)))


def write_network(path, gain=1):
    """Two layers over time, and their mean. The second layer undoes the `gain` of the first one's channel 0."""
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(32, 80, 3)), rng.normal(size=(24, 32, 1))
    first[0] *= gain
    second[:, 0] /= gain
    nodes = [
        helper.make_node("Transpose", ["feats"], ["bands"], "turn", perm=[0, 2, 1]),
        helper.make_node("Conv", ["bands", "first"], ["sums"], "layer1"),
        helper.make_node("Relu", ["sums"], ["hidden"], "rectify"),
        helper.make_node("Conv", ["hidden", "second"], ["frames"], "layer2"),
        helper.make_node("ReduceMean", ["frames"], ["embs"], "pool", axes=[2], keepdims=0),
    ]
    shapes = {"feats": [1, "T", 80], "embs": [1, 24]}
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name, shape in shapes.items()]
    weights = [numpy_helper.from_array(own.astype("f4"), name) for name, own in (("first", first), ("second", second))]
    graph = helper.make_graph(nodes, "small", *ends, weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8), path)


def embeddings(model):
    svtk("extract-embeddings", "--nj=1", "--vad=none", "--model", model, *KIND, "scp:data/wav.scp", "ark:emb.ark")
    return np.array([vector for _, vector in Table("ark:emb.ark")])


def test_the_weights_become_integers_that_cannot_overflow_and_the_embeddings_stay():
    write_network("float.onnx")
    svtk("quantise-network", *KIND, "float.onnx", "data", "fast.onnx")
    weights = [numpy_helper.to_array(each) for each in onnx.load("fast.onnx").graph.initializer if len(each.dims) == 3]
    assert [each.dtype for each in weights] == [np.int8] * 2
    assert 2 * 255 * max(np.abs(each).max().item() for each in weights) < 2**15  # AVX2 adds two products in 16 bits
    exact, near = embeddings("float.onnx"), embeddings("fast.onnx")
    assert 0 < np.linalg.norm(near - exact) < 0.03 * np.linalg.norm(exact)
    refused("quantise-network", *KIND, "fast.onnx", "data", "twice.onnx", says=["convolutions on floats"])


def test_a_network_that_integers_would_spoil_is_refused():
    write_network("uneven.onnx", gain=50)
    refused("quantise-network", *KIND, "uneven.onnx", "data", "fast.onnx", says=["uneven.onnx", "as it is"])


def test_a_network_without_convolutions_is_refused():
    refused("quantise-network", *KIND, network_options()[1], "data", "fast.onnx", says=["tiny.onnx", "convolutions"])


def test_empty_tiny_and_silent_utterances_are_left_out_unless_they_are_most(caplog):
    write_network("float.onnx")
    useless = {"empty": np.zeros(0), "silent": np.zeros(16000), "tiny": np.arange(50)}
    lines = [f"{key} {wav(f'{key}.wav', samples.astype(np.int16))}" for key, samples in useless.items()]
    text("data/wav.scp", *lines_of("data/wav.scp"), *lines)
    svtk("quantise-network", *KIND, "float.onnx", "data", "fast.onnx")
    assert "left out" in caplog.text and all(key in caplog.text for key in useless)
    text("data/wav.scp", "0 0.wav", *lines)
    refused("quantise-network", *KIND, "float.onnx", "data", "other.onnx", says=["data", "mostly silent", "tiny"])
