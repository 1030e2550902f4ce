"""The training material: short, altered crops of each speaker's sessions. No altered audio is stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from svtk.audio.reading import probe
from svtk.audio.sound import Audio
from svtk.audio.utterances import Utterance
from svtk.augment.policy import Policy
from svtk.augment.transforms import Codec
from svtk.corpus.dataset import DataSet
from svtk.errors import InputError, NoSpeech, located
from svtk.frontend.settings import FrontEnd
from svtk.io.files import is_command
from svtk.seeding import generator
from svtk.system.analysers import features
from svtk.system.recordings import find_speech
from svtk.system.sides import join
from svtk.system.training.design import Design

_SHARE_POWER = 0.4  # a speaker's crops grow as this power of their audio: voices count for more than hours
_MIN_CHUNKS = 16  # half a second of speech


@dataclass(frozen=True)
class Session:
    """Utterances of one speaker, and how many crops to take from them."""

    name: str
    speaker: str
    utterances: tuple[Utterance, ...]
    crops: int


def _seconds(utterance: Utterance) -> float:
    if utterance.end is not None:
        return utterance.end - utterance.start
    if is_command(utterance.source.path):
        samples, rate = utterance.read()
        return len(samples) / rate
    shape = probe(utterance.source.path)
    return shape.frames / shape.rate - utterance.start


def plan_sessions(data: DataSet, design: Design) -> list[Session]:
    """Share the design's crops out among the data's models, each with a sample of its utterances."""
    if not data.models:
        raise InputError("expected spk2utt or utt2spk, found no speakers")
    by_speaker, shuffled, seconds, typical = defaultdict(list), {}, {}, {}
    for name in sorted(data.models):
        keys = sorted(data.models[name], key=lambda key: generator(design.general.seed, key).random())
        shuffled[name] = list(map(data.utterance, keys))
        typical[name] = max(0.1, fmean(map(_seconds, shuffled[name][:3])))
        seconds[name] = typical[name] * len(keys)
        by_speaker[data.speaker_of(name)].append(name)
    weights = {
        name: sum(seconds[each] for each in names) ** _SHARE_POWER / len(names)
        for names in by_speaker.values()
        for name in names
    }
    policy = design.augmentation
    length = (policy.min_seconds + policy.max_seconds) / 2 if policy.max_seconds else fmean(seconds.values())
    total = min(design.general.crops, design.general.reuse * sum(seconds.values()) / length)
    counts = np.diff(np.round(np.cumsum([0, *weights.values()]) * total / sum(weights.values()))).astype(int)
    return [
        Session(name, data.speaker_of(name), tuple(shuffled[name][: 1 + int(count * length / typical[name])]), count)
        for name, count in zip(weights, counts.tolist(), strict=True)
        if count
    ]


def is_wide(session: Session, rate: int, detector: str) -> bool:
    """Whether the session's first utterance has sound that a front end at `rate` could use."""
    audio = Audio(*session.utterances[0].read())
    with suppress(NoSpeech):
        return audio.rate >= rate and find_speech(audio, detector)[1].wide
    return False


def crop_features(
    session: Session, policy: Policy, front_ends: Sequence[FrontEnd], detector: str, seed: int
) -> Iterator[tuple[str, list[np.ndarray | None]]]:
    """For each crop that holds speech: its class, and each front end's frames, or None if its band is too narrow.

    A class is a speaker at one speed. A codec is heard only by the front ends of the lowest rate, so that every crop
    serves the others too.
    """
    with located(f"the model {session.name!r}"):
        audio, rng = join([Audio(*each.read()) for each in session.utterances]), generator(seed, session.name)
        if audio.rate < (lowest := min(front_end.sample_rate for front_end in front_ends)):
            raise InputError(f"expected a sample rate of {lowest} Hz or more, found {audio.rate} Hz")
    for _ in range(session.crops):
        drawn = policy.draw(rng, audio.seconds)
        codecs = tuple(each for each in drawn.transforms if isinstance(each, Codec))
        crop = replace(drawn, transforms=tuple(each for each in drawn.transforms if each not in codecs)).apply(audio)
        with suppress(NoSpeech):
            activity, channel = find_speech(crop, detector)
            if activity.sum() < _MIN_CHUNKS:
                continue
            narrow = replace(drawn, transforms=codecs).apply(crop).at(lowest)
            sounds = [narrow if each.sample_rate == lowest else crop if channel.wide else None for each in front_ends]
            frames = [
                features(each, sound, activity) if sound and sound.rate >= each.sample_rate else None
                for each, sound in zip(front_ends, sounds, strict=True)
            ]
            yield f"{session.speaker} {drawn.speed}", frames
