"""A speaker network as an analyser, and the branch that scores its embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from svtk.audio.sound import Audio
from svtk.frontend.speech import speech_frames, widen
from svtk.network.embedder import Network
from svtk.network.inputs import FRAMES_A_SECOND
from svtk.system.protocols import QUALITIES
from svtk.vectors.projections import Projection
from svtk.vectors.supervectors import unit_length

_IN_USE = WeakValueDictionary[tuple[int, str], Network]()  # so that the bands of a system share one session


class Heard(NamedTuple):
    """A recording's T frames, as a network gets them."""

    bands: np.ndarray  # (T, num_bands) log energies
    mask: np.ndarray  # (T,) the speech with its margins
    seconds: float  # of the speech alone


@dataclass(frozen=True, eq=False)
class NetworkAnalyser:
    """A summary is a recording's seconds of speech, then its (R,) embedding."""

    content: np.ndarray  # the ONNX file's bytes, so that a system folder or a store needs no other file
    model_kind: str
    size: int  # R
    rate: int  # audio is brought down to this rate first, so that both sides of a trial have the same band
    margin: float = 0.0  # seconds that the network also hears on each side of the speech

    @cached_property
    def network(self) -> Network:
        """It loads onnxruntime when it first runs."""
        return _IN_USE.setdefault((id(self.content), self.model_kind), Network(self.content, self.model_kind))

    @property
    def front_end(self) -> SimpleNamespace:
        """What `svtk describe` shows."""
        return SimpleNamespace(network=self.network.digest, model_kind=self.model_kind, sample_rate=self.rate)

    def hear(self, audio: Audio, activity: np.ndarray) -> Heard:
        """What the network gets of the audio."""
        bands, log_energy = self.network.input.bands(audio.at(self.rate))
        speech = speech_frames(log_energy, self.network.input.front_end, activity)
        return Heard(bands, widen(speech, round(self.margin * FRAMES_A_SECOND)), speech.sum() / FRAMES_A_SECOND)

    def summarise(self, audio: Audio, activity: np.ndarray) -> np.ndarray:
        """(1 + R,)."""
        heard = self.hear(audio, activity)
        return self.summary(heard.seconds, self.network.embed(heard.bands, heard.mask))

    def summary(self, seconds: float, embedding: np.ndarray) -> np.ndarray:
        """(1 + R,), from its two parts."""
        return np.append(np.float32(seconds), embedding)

    def scaled(self, summary: np.ndarray, weight: float) -> np.ndarray:
        """The summary of a recording that counts for `weight` times its seconds."""
        return np.append(summary[0] * np.float32(weight), summary[1:])

    def directions(self, speakers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """(K, R) unit vectors, along the sum of each speaker's unit embeddings weighted by their seconds."""
        return unit_length(np.array([own[:, 0] @ unit_length(own[:, 1:]) for own in map(np.asarray, speakers)]))

    def qualities(self, summaries: Sequence[np.ndarray]) -> np.ndarray:
        """The mean log length of the embeddings, which changes as speech is degraded; then zeros."""
        own = np.asarray(summaries)
        length = np.average(np.log(np.linalg.norm(own[:, 1:], axis=1)), weights=own[:, 0])
        return np.array([length, *[0] * (QUALITIES - 1)])


@dataclass(frozen=True, eq=False)
class EmbeddingBranch:
    """The cosine of embeddings: as the network gives them, or after centring and WCCN."""

    analyser: NetworkAnalyser
    projection: Projection | None = None

    @property
    def size(self) -> int:
        """R."""
        return self.analyser.size

    def enroll(self, speakers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """(K, R) unit vectors."""
        vectors = self.analyser.directions(speakers)
        return unit_length(self.projection.apply(vectors)) if self.projection else vectors

    def prepare(self, tests: Sequence[np.ndarray]) -> np.ndarray:
        """(L, R) unit vectors."""
        return self.enroll([[summary] for summary in tests])

    def score(self, models: np.ndarray, tests: np.ndarray) -> np.ndarray:
        """(K, L) cosines."""
        return models @ tests.T
