"""A network as an ONNX file, and any files of weights beside it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from svtk.errors import InputError, located
from svtk.io.files import open_input
from svtk.network import hub
from svtk.network.embedder import OURS, Network, shipped_network
from svtk.network.inputs import MODEL_KINDS, RATE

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


def _as_dict(entries: Any) -> dict[str, str]:
    """ONNX's list of keys and values."""
    return {entry.key: entry.value for entry in entries}


def _external_data(entries: Mapping[str, str], model: Path) -> bytes:
    """The bytes of a tensor with these `external_data` entries, from a file in the model's folder."""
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


def _kind(metadata: Mapping[str, str], given: str | None) -> str:
    """The kind that the user gave or that sherpa-onnx wrote into the file. All that is stated must agree."""
    stated = metadata.get("framework")
    if stated in MODEL_KINDS and given not in (None, stated):
        raise InputError(f"the file says that it is of the kind {stated}, and not {given}: leave --model-kind out")
    if stated and stated not in MODEL_KINDS and "sample_rate" in metadata:  # alone, it may only name a library
        raise InputError(f"expected a network of {' or '.join(MODEL_KINDS)}, found one of {stated!r}")
    if (kind := stated if stated in MODEL_KINDS else given) is None:
        return OURS
    for key, wanted in ("sample_rate", RATE), ("normalize_samples", int(MODEL_KINDS[kind].full_scale == 1)):
        if metadata.get(key, str(wanted)) != str(wanted):
            raise InputError(f"the kind {kind} has {key} {wanted}, and the file says {metadata[key]!r}")
    return kind


def load_network(path: str | None = None, kind: str | None = None) -> Network:
    """Read an ONNX file, take its external data into it, and check that it runs. With no path, the shipped network.

    `path` may be `hf:OWNER/NAME/FILE`. `kind` is one of `MODEL_KINDS`, or None for a file that states its own.
    """
    if path is None:
        if kind:
            raise InputError("--model-kind describes the file of --model, and none is given")
        return shipped_network()
    import onnx
    from google.protobuf.message import DecodeError

    with located(path):
        remote = hub.HubFile.parse(path)
        local = remote.fetch() if remote else path
        with open_input(local) as file:
            _require_small(Path(local).stat().st_size if Path(local).is_file() else 0)
            content = file.read()
        try:
            model = onnx.load_model_from_string(content)
        except DecodeError:
            model = onnx.ModelProto()
        if not model.graph.node:
            raise InputError("expected an ONNX model, found something else, or a file that is cut short")
        external = [tensor for tensor in _tensors(model) if tensor.data_location == onnx.TensorProto.EXTERNAL]
        kind, size = _kind(_as_dict(model.metadata_props), kind), len(content)
        if remote:
            for name in {_as_dict(tensor.external_data).get("location", "") for tensor in external}:
                remote.beside(name).fetch()
        for tensor in external:
            data = _external_data(_as_dict(tensor.external_data), Path(local))
            _require_small(size := size + len(data))
            tensor.raw_data = data
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
        network = Network(np.frombuffer(model.SerializeToString() if external else content, np.uint8), kind)
        network.size()
    return network
