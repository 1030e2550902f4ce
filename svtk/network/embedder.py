"""Speaker embeddings from a network in ONNX form: ours, or a published one."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from svtk.errors import InputError
from svtk.network.inputs import FRAMES_A_SECOND, METADATA_KEY, MODEL_KINDS, NetworkInput
from svtk.runtime import open_session
from svtk.settings import from_mapping

SHIPPED = Path(__file__).with_name("speaker.onnx")
OURS = "svtk"  # the kind of a file that states its own front end
SPANS = "spans"  # the optional input of a network that can pool several spans of its frames in one run
LONGEST = 30 * FRAMES_A_SECOND  # in one run of the network, whose memory grows with it
SHORTEST = 25  # frames: after a network's strides, fewer could leave it one, which has no deviation to pool


def _signature(arguments: list[Any]) -> str:
    return ", ".join(f"{each.name} {each.type} {each.shape}" for each in arguments) or "none"


def _fixed_sizes(argument: Any) -> list[int | None]:
    """An input's shape, with None for each dimension that is free."""
    return [size if isinstance(size, int) else None for size in argument.shape]


def _takes_frames(argument: Any, bands: int) -> bool:
    """Whether an input is (batch, frames, bands) floats. Its name is no guide, since the publishers' differ."""
    sizes = _fixed_sizes(argument)
    return argument.type == "tensor(float)" and len(sizes) == 3 and sizes[::2] in ([None, bands], [1, bands])


def _mean(embeddings: list[np.ndarray]) -> np.ndarray:
    return sum(embeddings[1:], embeddings[0]) / len(embeddings)


@dataclass(frozen=True, eq=False)
class Network:
    """A network from (1, T, bands) log filter-bank energies to a (1, R) embedding. Threads may share it."""

    content: np.ndarray  # the bytes of an ONNX file that names no other file
    kind: str = OURS  # or one of MODEL_KINDS

    def __post_init__(self) -> None:
        if self.kind not in (OURS, *MODEL_KINDS):
            raise InputError(f"expected a model of the kind {' or '.join(MODEL_KINDS)}, found {self.kind!r}")

    def __getstate__(self) -> dict[str, Any]:
        return {"content": self.content, "kind": self.kind}  # a job makes its own session

    @cached_property
    def digest(self) -> str:
        """The start of the content's SHA-256."""
        return hashlib.sha256(self.content.data).hexdigest()[:16]

    @cached_property
    def _session(self) -> Any:
        return open_session(self.content.tobytes())

    @cached_property
    def input(self) -> NetworkInput:
        """What it hears. A file of ours states that, and a published one has its publisher's conventions."""
        stated = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if stated and self.kind != OURS:
            raise InputError(f"this is a network of svtk's, and not of the kind {self.kind}: leave --model-kind out")
        if not stated and self.kind == OURS:
            raise InputError(f"the file does not state its front end: give --model-kind {' or '.join(MODEL_KINDS)}")
        found = from_mapping(NetworkInput, json.loads(stated)) if stated else MODEL_KINDS[self.kind]
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        if len(inputs) != 1 or not _takes_frames(inputs[0], found.num_bands):
            raise InputError(
                f"expected a model with one input, of floats shaped [batch, frames, {found.num_bands}]; "
                f"found {_signature(inputs)}"
            )
        if len(outputs) != 1 or outputs[0].type != "tensor(float)":
            raise InputError(f"expected a model with one output, the embedding as floats; found {_signature(outputs)}")
        return found

    @cached_property
    def fixed_frames(self) -> int | None:
        """The only number of frames that it takes, if it was exported for one."""
        return _fixed_sizes(self._session.get_inputs()[0])[1]

    @cached_property
    def input_name(self) -> str:
        """What the file calls its input."""
        return self._session.get_inputs()[0].name

    @cached_property
    def pools_spans(self) -> bool:
        """Whether one run can give an embedding for each of several spans of its frames, as ours can."""
        return any(each.name == SPANS for each in self._session.get_overridable_initializers())

    def run(self, frames: np.ndarray, spans: np.ndarray | None = None) -> np.ndarray:
        """One of `inputs` -> its (1, R) embedding; or, if it `pools_spans`, (W, R) for (W, 2) spans of the frames."""
        session, feeds = self._session, {self.input_name: frames[None]} | ({} if spans is None else {SPANS: spans})
        try:
            (output,) = session.run(None, feeds)
        except Exception as error:
            raise InputError(f"the network failed on {len(frames)} frames: {' '.join(str(error).split())}") from None
        if output.ndim != 2 or len(output) != (1 if spans is None else len(spans)):
            raise InputError(f"expected one embedding, shaped (1, R), found an output shaped {output.shape}")
        if not (np.isfinite(output).all() and output.any()):
            raise InputError("expected an embedding, found an output that is all zeros or not finite")
        return output

    def size(self) -> int:
        """R, from running the network on noise. That also shows whether it is one that svtk can use."""
        noise = np.random.default_rng(0).standard_normal((2 * SHORTEST, self.input.num_bands), np.float32)
        size, again = (len(self.embed(part, np.ones(len(part), bool))) for part in (noise, noise[:SHORTEST]))
        if size != again:
            raise InputError("expected one embedding for a recording, found an output that grows with its length")
        return size

    def _pieces(self, rows: np.ndarray) -> list[np.ndarray]:
        """The frames' numbers for each run of the network. Too few frames are repeated."""
        if SHORTEST <= len(rows) <= LONGEST and not self.fixed_frames:
            return [rows]
        rows = np.resize(rows, max(len(rows), self.fixed_frames or SHORTEST))
        count = -(-len(rows) // (self.fixed_frames or LONGEST))
        if not self.fixed_frames:
            return np.array_split(rows, count)
        starts = np.linspace(0, len(rows) - self.fixed_frames, count).round().astype(int)
        return [rows[start : start + self.fixed_frames] for start in starts]

    def inputs(self, bands: np.ndarray, speech: np.ndarray) -> Iterator[np.ndarray]:
        """The frames of `input.bands` that are in the (T,) mask `speech`, normalised, for each run of the network.

        More than 30 s of them are split into equal pieces. A network of a fixed length gets pieces of that length,
        which overlap evenly so that none needs padding.
        """
        return (self.input.normalise(bands.take(piece, axis=0)) for piece in self._pieces(np.flatnonzero(speech)))

    def embed(self, bands: np.ndarray, speech: np.ndarray) -> np.ndarray:
        """(R,): the mean of the embeddings of the `inputs`."""
        return _mean([self.run(frames)[0] for frames in self.inputs(bands, speech)])

    def embed_spans(
        self, bands: np.ndarray, speech: np.ndarray, spans: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """(W, R) embeddings of (W, 2) spans of the speech's frames: each one's first, and the one after its last.

        A network that `pools_spans` runs once over all the speech, so `embed`'s result comes too. A span is then cut to
        the piece that holds its middle.
        """
        if not self.pools_spans:
            bands = bands[speech]
            return np.array([self.embed(bands[a:b], np.ones(b - a, bool)) for a, b in spans]), None
        middles, start, runs, places = (spans.sum(1) - 1) // 2, 0, [], []
        for frames in self.inputs(bands, speech):
            places.append(own := np.flatnonzero((start <= middles) & (middles < start + len(frames))))
            runs.append(self.run(frames, np.vstack([(0, len(frames)), spans[own] - start])))
            start += len(frames)
        return np.vstack([run[1:] for run in runs])[np.concatenate(places).argsort()], _mean([run[0] for run in runs])


@cache
def shipped_network() -> Network:
    """The network in the package, which recipes/bundled trains."""
    return Network(np.frombuffer(SHIPPED.read_bytes(), np.uint8))
