"""Whether a data set is one that a system was trained on. A system keeps only hashes of its speakers and audio."""

import hashlib
import os
from collections.abc import Iterable

import numpy as np

from svtk.corpus.checks.copies import middle_digest
from svtk.corpus.dataset import DataSet
from svtk.errors import InputError, some

MOST_UTTERANCES = 20000  # of a set that are opened, evenly spread: 160 kB of hashes


def _hashes(texts: Iterable[str]) -> np.ndarray:
    digests = (hashlib.sha256(text.encode(errors="surrogateescape")).digest()[:8] for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def _speakers(data: DataSet) -> dict[str, str]:
    return {speaker: f"speaker {speaker}" for speaker in map(data.speaker_of, data.models)}


def _audio(data: DataSet) -> dict[str, str]:
    """Utterance -> a text that is the same for the same stretch of any copy of its file."""
    keys, found = data.listed_utterances(), {}
    for key in keys[:: 1 + len(keys) // MOST_UTTERANCES]:
        if os.path.isfile(path := (own := data.utterance(key)).source.path):
            found[key] = f"{os.path.getsize(path)} {middle_digest(path).hex()} {own.source.channel or 0} {own.start}"
            found[key] += f" track {own.source.track}" if own.source.track else ""
    return found


def fingerprints(data: DataSet) -> np.ndarray:
    """(N,) sorted 64-bit hashes of the set's speaker ids and audio."""
    sessions = (f"speaker {model}" for model in data.models)  # a set that names no speakers calls them by these
    return np.unique(_hashes([*_speakers(data).values(), *sessions, *_audio(data).values()]))


def refuse_overlap(trained_on: np.ndarray, data: DataSet) -> None:
    """Raise `InputError` if the set has audio among those `fingerprints`, or most of its speakers' ids are there.

    A few equal ids prove nothing, since many corpora number their speakers.
    """
    for what, own, most in ("the audio of", _audio(data), 0.0), ("the speakers", _speakers(data), 0.5):
        shared = np.array(list(own))[np.isin(_hashes(own.values()), trained_on)].tolist()
        if len(shared) > most * len(own):
            raise InputError(
                f"{data.name}: the system was trained on {what} {some(shared)}. It scores those people far too well, "
                "so a calibration on them would accept impostors: calibrate on other speakers"
            )
