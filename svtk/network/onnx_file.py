"""A network as an ONNX file, and any files of weights beside it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from svtk.errors import InputError, located
from svtk.io.files import open_input
from svtk.network.embedder import OURS, Network, shipped_network

MOST_BYTES = (1 << 31) - (1 << 20)  # a protocol buffer cannot hold 2 GiB


def _tensors(message: Any) -> Iterator[Any]:
    """Every tensor in a part of a model, however deep: weights, constants, and those of subgraphs and functions."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(child)


def _external_data(tensor: Any, model: Path) -> bytes:
    """The tensor's bytes, from a file in the model's folder."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    name = entries.get("location", "")
    # Hugging Face's cache holds a model and its weights as links into one other folder.
    folders = model.parent.resolve(), model.resolve().parent
    path = model.parent.absolute() / name
    if "\0" in name or not any(map(path.resolve().is_relative_to, folders)):
        raise InputError(f"refusing to read external data from {name!r}, which is outside the model's own folder")
    if not path.is_file():
        raise InputError(f"expected its external data in {name!r} beside it, found no such file")
    size = path.stat().st_size
    offset, length = entries.get("offset", "0"), entries.get("length")
    if not (offset + (length or "")).isdecimal() or int(offset or 0) + int(length or 0) > size:
        raise InputError(f"its external data in {name!r} is cut short, or belongs to another model")
    with open_input(str(path)) as file:
        file.seek(int(offset or 0))
        return file.read(min(int(length or size), MOST_BYTES))


def _require_small(size: int) -> None:
    if size >= MOST_BYTES:
        raise InputError("expected a model of under 2 GB")


def load_network(path: str | None = None, kind: str | None = None) -> Network:
    """Read an ONNX file, take its external data into it, and check that it runs. With no path, the shipped network.

    `kind` is one of `MODEL_KINDS`, or None for a file of ours.
    """
    if path is None:
        if kind:
            raise InputError("--model-kind describes the file of --model, and none is given")
        return shipped_network()
    import onnx
    from google.protobuf.message import DecodeError

    with located(path):
        with open_input(path) as file:
            _require_small(Path(path).stat().st_size if Path(path).is_file() else 0)
            content = file.read()
        try:
            model = onnx.load_model_from_string(content)
        except DecodeError:
            model = onnx.ModelProto()
        if not model.graph.node:
            raise InputError("expected an ONNX model, found something else, or a file that is cut short")
        external = [tensor for tensor in _tensors(model) if tensor.data_location == onnx.TensorProto.EXTERNAL]
        size = len(content)
        for tensor in external:
            data = _external_data(tensor, Path(path))
            _require_small(size := size + len(data))
            tensor.raw_data = data
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
        network = Network(np.frombuffer(model.SerializeToString() if external else content, np.uint8), kind or OURS)
        network.size()
    return network
