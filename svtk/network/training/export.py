"""A trained network as the bytes of an ONNX file."""

import copy
import io
import warnings

import onnx
import torch
from torch import nn

from svtk.network.training.layers import Dense


def to_onnx(network: nn.Module, bands: int, metadata: dict[str, str]) -> bytes:
    """The network takes (1, T, bands) floats for any T. `metadata` goes into the file."""
    network = copy.deepcopy(network).eval()
    for layer in list(network.modules()):
        if isinstance(layer, Dense):
            layer.fold()
    with warnings.catch_warnings(action="ignore"):  # that a newer exporter exists; it takes twenty times as long
        torch.onnx.export(
            network, (torch.zeros(1, 200, bands),), file := io.BytesIO(), dynamo=False, opset_version=17,  # type: ignore[arg-type]
            input_names=["feats"], output_names=["output"], dynamic_axes={"feats": {1: "frames"}},
        )  # fmt: skip
    model = onnx.load_model_from_string(file.getvalue())
    onnx.helper.set_model_props(model, metadata)
    return model.SerializeToString()
