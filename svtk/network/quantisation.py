"""Running a network's convolutions on 8-bit integers, which a CPU multiplies two to four times as fast as floats."""

from collections.abc import Sequence

import numpy as np
import onnx

from svtk.errors import InputError
from svtk.io.scratch import scratch_directory
from svtk.network.embedder import Network
from svtk.vectors.supervectors import unit_length

MOST_ERROR = 0.02  # of the embeddings' variance: far less than one speaker's recordings differ by
_ALSO = "Relu", "GlobalAveragePool"  # what else runs on integers


def _convolutions(model: onnx.ModelProto) -> list[str]:
    """The nodes to quantise. A convolution of one input channel is left out: it is slower in integers."""
    weights = {each.name for each in model.graph.initializer if len(each.dims) > 2 and each.dims[1] > 1}
    return [node.name for node in model.graph.node if node.op_type == "Conv" and node.input[1] in weights]


def quantised(network: Network, inputs: Sequence[np.ndarray]) -> Network:
    """The network in integers, with each layer's range taken from these (T, bands) inputs."""
    name = network.input_name  # this loads onnxruntime, with its telemetry off
    from onnxruntime import quantization, set_default_logger_severity

    set_default_logger_severity(3)  # it would warn that the optional input is no constant

    class Reader(quantization.CalibrationDataReader):
        feeds = ({name: frames[None]} for frames in inputs)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.feeds, None)

    with scratch_directory(None, ".svtk-quantise-") as folder:
        given, merged, result = (folder / f"{step}.onnx" for step in ("given", "merged", "result"))
        given.write_bytes(network.content.tobytes())
        quantization.quant_pre_process(given, merged, skip_symbolic_shape=True)  # batch normalisation into the weights
        if not (chosen := _convolutions(model := onnx.load(merged))):
            raise InputError("expected a network with convolutions on floats, found none")
        quantization.quantize_static(
            merged, result, Reader(), op_types_to_quantize=["Conv", *_ALSO], per_channel=True,
            nodes_to_quantize=chosen + [node.name for node in model.graph.node if node.op_type in _ALSO],
            activation_type=quantization.QuantType.QUInt8,
            reduce_range=True,  # weights of 7 bits, since with 8 the sums of products overflow on AVX2
        )  # fmt: skip
        return Network(np.frombuffer(result.read_bytes(), np.uint8), network.kind)


def error_share(network: Network, copy: Network, inputs: Sequence[np.ndarray]) -> float:
    """The mean squared distance between the two networks' unit embeddings, over the variance of the first one's."""
    exact, near = (unit_length(np.vstack([each.run(frames) for frames in inputs])) for each in (network, copy))
    return float(np.square(near - exact).sum() / np.square(exact - exact.mean(0)).sum())
