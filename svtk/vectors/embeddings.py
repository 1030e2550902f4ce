"""Speaker embeddings from a published network in ONNX form, run by onnxruntime on our own filter bank."""

import hashlib
import importlib
import os
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from svtk.audio.sound import FULL_SCALE, Audio
from svtk.errors import InputError
from svtk.frontend.filter_bank import filter_bank
from svtk.frontend.settings import FrontEnd

RATE, BANDS = 16000, 80
FRAMES_A_SECOND = 100
LONGEST = 30 * FRAMES_A_SECOND  # in one run of the network, whose memory grows with it
SHORTEST = 25  # frames: after a network's strides, fewer could leave it one, which has no deviation to pool


class Convention(NamedTuple):
    """What the publishers' filter banks differ in. The rest is Kaldi's default, with 80 bands and no dither."""

    window: str
    full_scale: float


MODEL_KINDS = {"wespeaker": Convention("hamming", FULL_SCALE), "3d-speaker": Convention("povey", 1.0)}


def import_extra(name: str) -> ModuleType:
    """Import onnx or onnxruntime, or say how to install them."""
    # onnxruntime's own builds report their use to Microsoft, unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise InputError("a network needs svtk's extra `onnx`: pip install onnxruntime onnx") from None


def _signature(arguments: list[Any]) -> str:
    return ", ".join(f"{each.name} {each.type} {each.shape}" for each in arguments) or "none"


def _takes_frames(argument: Any) -> bool:
    """Its name is no guide, since the publishers' differ. A free dimension is a name or None."""
    fixed = [size if isinstance(size, int) else None for size in argument.shape]
    return argument.type == "tensor(float)" and fixed in ([None, None, BANDS], [1, None, BANDS])


@dataclass(frozen=True, eq=False)
class Network:
    """A network from (1, T, 80) log filter-bank energies to a (1, R) embedding. Threads may share it."""

    content: np.ndarray  # the bytes of an ONNX file that names no other file
    kind: str  # among MODEL_KINDS

    def __post_init__(self) -> None:
        if self.kind not in MODEL_KINDS:
            raise InputError(f"expected a model of the kind {' or '.join(MODEL_KINDS)}, found {self.kind!r}")

    def __getstate__(self) -> dict[str, Any]:
        return {"content": self.content, "kind": self.kind}  # a job makes its own session

    @cached_property
    def digest(self) -> str:
        """The start of the content's SHA-256."""
        return hashlib.sha256(self.content.data).hexdigest()[:16]

    @cached_property
    def front_end(self) -> FrontEnd:
        """Its frames and bands. Silero alone chooses frames, since these networks learnt from weak ones too."""
        return FrontEnd(
            sample_rate=RATE, frame_length=25.0, window=MODEL_KINDS[self.kind].window,
            low_freq=20.0, high_freq=RATE / 2, num_bands=BANDS, vad="silero", vad_range=200.0,
        )  # fmt: skip

    @cached_property
    def _session(self) -> Any:
        runtime = import_extra("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # jobs share the cores; errors are raised
        # Otherwise a network in someone else's system folder could name files in the working directory.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        try:
            session = runtime.InferenceSession(self.content.tobytes(), options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's exceptions have no base class of their own
            raise InputError(f"onnxruntime cannot load the model: {' '.join(str(error).split())}") from None
        inputs, outputs = session.get_inputs(), session.get_outputs()
        if len(inputs) != 1 or not _takes_frames(inputs[0]):
            raise InputError(
                f"expected a model with one input, of floats shaped [batch, any number of frames, {BANDS}]; "
                f"found {_signature(inputs)}"
            )
        if len(outputs) != 1 or outputs[0].type != "tensor(float)":
            raise InputError(f"expected a model with one output, the embedding as floats; found {_signature(outputs)}")
        return session

    def _run(self, frames: np.ndarray) -> np.ndarray:
        session = self._session
        try:
            (output,) = session.run(None, {session.get_inputs()[0].name: frames[None]})
        except Exception as error:
            raise InputError(f"the network failed on {len(frames)} frames: {' '.join(str(error).split())}") from None
        if output.ndim != 2 or len(output) != 1:
            raise InputError(f"expected one embedding, shaped (1, R), found an output shaped {output.shape}")
        if not (np.isfinite(output).all() and output.any()):
            raise InputError("expected an embedding, found an output that is all zeros or not finite")
        return output[0]

    def size(self) -> int:
        """R, from running the network on noise. That also shows whether it is one that svtk can use."""
        noise = np.random.default_rng(0).standard_normal((2 * SHORTEST, BANDS), np.float32)
        if (size := len(self._run(noise))) != len(self._run(noise[:SHORTEST])):
            raise InputError("expected one embedding for a recording, found an output that grows with its length")
        return size

    def features(self, audio: Audio) -> tuple[np.ndarray, np.ndarray]:
        """(T, 80) log energies of the bands, and (T,) of the frames, from audio that is brought to 16 kHz."""
        return filter_bank(audio.at(RATE).samples, self.front_end, MODEL_KINDS[self.kind].full_scale)

    def embed(self, bands: np.ndarray, speech: np.ndarray) -> np.ndarray:
        """(R,) from the frames of (T, 80) `bands` in the (T,) mask `speech`, less their mean.

        More than 30 s of them are split into equal pieces, and the result is the mean of the pieces' embeddings.
        """
        rows = np.flatnonzero(speech)
        rows = np.resize(rows, max(len(rows), SHORTEST))
        pieces = (bands[piece] for piece in np.array_split(rows, -(-len(rows) // LONGEST)))
        return np.mean([self._run(piece - piece.mean(0)) for piece in pieces], axis=0)
