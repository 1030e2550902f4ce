"""A trained network as the bytes of an ONNX file."""

import copy
import io
import warnings

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from svtk.network.training.layers import Dense


class _AsConvolution(nn.Module):
    """A trained `Dense` layer as one convolution over time, which onnxruntime runs faster and can run on integers."""

    def __init__(self, layer: Dense) -> None:
        super().__init__()
        merged = nn.utils.fuse_linear_bn_eval(layer.linear, layer.norm)
        self.weight = nn.Parameter(merged.weight.unflatten(1, (layer.taps, -1)).transpose(1, 2).contiguous())
        self.bias, self.dilation, self.reach = merged.bias, layer.dilation, layer.taps // 2 * layer.dilation

    def forward(self, x: Tensor) -> Tensor:
        x = functional.conv1d(x.transpose(1, 2), self.weight, self.bias, padding=self.reach, dilation=self.dilation)
        return x.transpose(1, 2)


def to_onnx(network: nn.Module, bands: int, metadata: dict[str, str]) -> bytes:
    """The network takes (1, T, bands) floats for any T. `metadata` goes into the file."""
    network = copy.deepcopy(network).eval()
    for name, layer in list(network.named_modules()):
        if isinstance(layer, Dense):
            network.set_submodule(name, _AsConvolution(layer))
    with warnings.catch_warnings(action="ignore"):  # that a newer exporter exists; it takes twenty times as long
        torch.onnx.export(
            network, (torch.zeros(1, 200, bands),), file := io.BytesIO(), dynamo=False, opset_version=17,  # type: ignore[arg-type]
            input_names=["feats"], output_names=["output"], dynamic_axes={"feats": {1: "frames"}},
        )  # fmt: skip
    model = onnx.load_model_from_string(file.getvalue())
    onnx.helper.set_model_props(model, metadata)
    return model.SerializeToString()
