"""A training set as sessions: each speaker's utterances, and roughly how long they are."""

from dataclasses import dataclass
from statistics import fmean

from svtk.audio.reading import probe
from svtk.audio.utterances import Utterance
from svtk.corpus.dataset import DataSet
from svtk.errors import InputError
from svtk.io.files import is_command
from svtk.seeding import generator


@dataclass(frozen=True)
class Session:
    """Utterances of one speaker, and how many crops to take from them."""

    name: str
    speaker: str
    utterances: tuple[Utterance, ...]
    seconds: float  # of audio, roughly
    crops: int = 0


def _seconds(utterance: Utterance) -> float:
    if utterance.end is not None:
        return utterance.end - utterance.start
    if is_command(utterance.source.path):
        samples, rate = utterance.read()
        return len(samples) / rate
    shape = probe(utterance.source.path, utterance.source.track)
    return shape.frames / shape.rate - utterance.start


def list_sessions(data: DataSet, seed: int) -> list[Session]:
    """The data's models, with their utterances shuffled. Only three of each are opened, to estimate its length."""
    if not data.models:
        raise InputError("expected spk2utt or utt2spk, found no speakers")
    sessions = []
    for name in sorted(data.models):
        keys = sorted(data.models[name], key=lambda key: generator(seed, key).random())
        utterances = tuple(map(data.utterance, keys))
        seconds = max(0.1, fmean(map(_seconds, utterances[:3]))) * len(keys)
        sessions.append(Session(name, data.speaker_of(name), utterances, seconds))
    return sessions
