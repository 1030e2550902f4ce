"""A trained network as the bytes of an ONNX file."""

import copy
import io
import warnings

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from svtk.network.embedder import SPANS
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


def to_onnx(network: nn.Module, bands: int, metadata: dict[str, str], spans: bool = False) -> bytes:
    """The network takes (1, T, bands) floats for any T. `metadata` goes into the file.

    With `spans`, it has a second input of that name, which is one span of all the frames unless it is given.
    """
    network = copy.deepcopy(network).eval()
    for name, layer in list(network.named_modules()):
        if isinstance(layer, Dense):
            network.set_submodule(name, _AsConvolution(layer))
    optional = {SPANS: torch.tensor([[0, 1 << 62]])} if spans else {}
    free = {"feats": {1: "frames"}} | ({SPANS: {0: "spans"}, "output": {0: "spans"}} if spans else {})
    with warnings.catch_warnings(action="ignore"):  # that a newer exporter exists; it takes twenty times as long
        torch.onnx.export(
            network, (torch.zeros(1, 200, bands), *optional.values()), file := io.BytesIO(), dynamo=False,  # type: ignore[arg-type]
            opset_version=17, input_names=["feats", *optional], output_names=["output"], dynamic_axes=free,
        )  # fmt: skip
    model = onnx.load_model_from_string(file.getvalue())
    model.graph.initializer.extend(onnx.numpy_helper.from_array(own.numpy(), name) for name, own in optional.items())
    onnx.helper.set_model_props(model, metadata)
    return model.SerializeToString()
