"""Tiny ONNX files that stand in for published networks."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

WEIGHTS = np.random.default_rng(0).normal(size=(80, 24)).astype(np.float32)


def tiny_embedding(frames):
    """What the tiny network computes from (T, 80) frames."""
    return np.abs(frames @ WEIGHTS).mean(0)


def tiny_model(shape=("B", "T", 80), names=("feats", "embs"), weights=WEIGHTS, pooled_axis=1):
    nodes = [
        helper.make_node("MatMul", [names[0], "weights"], ["hidden"]),
        helper.make_node("Abs", ["hidden"], ["sizes"]),
        helper.make_node("ReduceMean", ["sizes"], [names[1]], axes=[pooled_axis], keepdims=0),
    ]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, own)]
        for name, own in zip(names, (shape, None), strict=True)
    ]
    graph = helper.make_graph(nodes, "tiny", *ends, [numpy_helper.from_array(weights, "weights")])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)


def make_external(tensor, location, **entries):
    """Point a tensor at a file, and return its bytes."""
    data = tensor.raw_data
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return data


def network_options(path="tiny.onnx", model=None, kind="3d-speaker"):
    """Write a model, and return the options that name it."""
    with open(path, "wb") as file:
        file.write((model or tiny_model()).SerializeToString())
    return "--model", path, "--model-kind", kind
