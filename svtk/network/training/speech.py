"""Random stretches of a corpus's speech. Files are read as they are drawn, so a corpus need not fit in memory."""

import logging
from collections import defaultdict
from itertools import islice

import numpy as np

from svtk.audio.sound import Audio
from svtk.audio.utterances import Utterance
from svtk.corpus.sessions import Session
from svtk.errors import InputError
from svtk.frontend.detector import CHUNK
from svtk.frontend.speech import loud_chunks, widen
from svtk.network.inputs import RATE

CACHE_BYTES = 4 << 30  # of decoded speech in each process: 37 hours
PAUSE_CHUNKS = 3  # of 32 ms, kept on each side of speech, which is about what the detector keeps
log = logging.getLogger(__name__)


class SpeechCorpus:
    """The speakers of some sessions, who are drawn as their seconds to the power `balance`."""

    def __init__(self, sessions: list[Session], balance: float, pause_chunks: int = PAUSE_CHUNKS) -> None:
        self._pause_chunks = pause_chunks
        utterances, seconds = defaultdict[str, list[Utterance]](list), defaultdict[str, float](float)
        for session in sessions:
            utterances[session.speaker] += session.utterances
            seconds[session.speaker] += session.seconds
        self.speakers: list[list[Utterance]] = list(utterances.values())
        self._cumulative = np.cumsum(np.array(list(seconds.values())) ** balance)
        self._cache: dict[Utterance, np.ndarray] = {}
        self._room = CACHE_BYTES  # what is left of the cache
        audible = (own for own in self.speakers if any(len(self._speech(each)) for each in own))
        if (found := len(list(islice(audible, 2)))) < 2:
            raise InputError(f"expected speech from at least 2 speakers, found it from {found}")

    def _speech(self, utterance: Utterance) -> np.ndarray:
        """The utterance's int16 samples at 16 kHz, without its long pauses."""
        if (speech := self._cache.get(utterance)) is not None:
            return speech
        audio = Audio(*utterance.read()).at(RATE)
        speech = audio.samples[np.repeat(widen(loud_chunks(audio), self._pause_chunks), CHUNK)[: len(audio.samples)]]
        if len(speech):
            speech = speech * (32000 / np.abs(speech).max())
        else:
            log.warning("%s holds no speech, and is left out", utterance.source.path)
        speech = np.rint(speech).astype(np.int16)
        if speech.nbytes <= self._room:  # draws are random, so to replace what is there would gain nothing
            self._cache[utterance], self._room = speech, self._room - speech.nbytes
        return speech

    def draw(self, rng: "np.random.Generator", seconds: float) -> tuple[int, Audio]:
        """A speaker's number, and `seconds` of their speech. Short utterances are joined."""
        wanted = int(seconds * RATE)
        while True:
            speaker = int(self._cumulative.searchsorted(rng.random() * self._cumulative[-1]))
            own, parts = self.speakers[speaker], list[np.ndarray]()
            while sum(map(len, parts)) < wanted and len(part := self._speech(own[rng.integers(len(own))])):
                parts.append(part)
            if sum(map(len, parts)) >= wanted:
                joined = parts[0] if len(parts) == 1 else np.concatenate(parts)
                start = rng.integers(len(joined) - wanted + 1)
                return speaker, Audio(joined[start : start + wanted].astype(np.float32), RATE)
