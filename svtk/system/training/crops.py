"""The training material: short, altered crops of each speaker's sessions. No altered audio is stored."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from svtk.audio.sound import Audio
from svtk.augment.policy import Policy
from svtk.augment.transforms import TELEPHONE_RATE, Codec
from svtk.corpus.sessions import Session
from svtk.errors import InputError, NoSpeech, located
from svtk.frontend.settings import FrontEnd
from svtk.system.analysers import features
from svtk.system.recordings import find_speech
from svtk.system.sides import join
from svtk.system.training.design import CropsDesign

_MIN_CHUNKS = 16  # half a second of speech


def share_out(
    sessions: list[Session], policy: Policy, design: CropsDesign, most_seconds: float = np.inf
) -> list[Session]:
    """The sessions that get crops, each with its count and with no more utterances than those need."""
    spoken: dict[str, float] = defaultdict(float)
    for session in sessions:
        spoken[session.speaker] += session.seconds
    weights = np.array([each.seconds * spoken[each.speaker] ** (design.balance - 1) for each in sessions])
    typical = fmean(session.seconds for session in sessions)
    length = min(typical, (policy.min_seconds + policy.max_seconds) / 2 if policy.max_seconds else typical)
    total = min(design.count, min(design.reuse * sum(spoken.values()), most_seconds) / length)
    counts = np.diff(np.round(np.cumsum([0, *weights]) * total / weights.sum())).astype(int).tolist()
    return [
        replace(
            each,
            utterances=each.utterances[: 2 + int(count * length / each.seconds * len(each.utterances))],
            crops=count,
        )
        for each, count in zip(sessions, counts, strict=True)
        if count
    ]


def is_wide(session: Session, rate: int, detector: str) -> bool:
    """Whether the session's first utterance has sound that a front end at `rate` could use."""
    audio = Audio(*session.utterances[0].read())
    with suppress(NoSpeech):
        return audio.rate >= rate and find_speech(audio, detector)[1].wide
    return False


class TrainingCrop(NamedTuple):
    """One altered crop that holds speech."""

    label: str  # its class: a speaker at one speed
    sounds: dict[int, Audio]  # for each of the wanted rates that its band is wide enough for
    activity: np.ndarray  # the mask of its 32 ms chunks that are speech


def make_crops(
    session: Session, policy: Policy, rates: Collection[int], detector: str, rng: "np.random.Generator"
) -> Iterator[TrainingCrop]:
    """The session's crops. A codec is applied only at the lowest of the rates, so that every crop serves the others."""
    with located(f"the model {session.name!r}"):
        audio = join([Audio(*each.read()) for each in session.utterances])
        if audio.rate < (lowest := min(rates)):
            raise InputError(f"expected a sample rate of {lowest} Hz or more, found {audio.rate} Hz")
    for _ in range(session.crops):
        drawn = policy.draw(rng, audio.seconds)
        codecs = tuple(each for each in drawn.transforms if isinstance(each, Codec))
        crop = replace(drawn, transforms=tuple(each for each in drawn.transforms if each not in codecs)).apply(audio)
        with suppress(NoSpeech):
            activity, channel = find_speech(crop, detector)
            if activity.sum() < _MIN_CHUNKS:
                continue
            if codecs and audio.rate <= TELEPHONE_RATE:  # it has met its codec, and a second would not be real
                codecs = (Codec("mu-law"),)
            sounds = {rate: crop for rate in rates if channel.wide and rate <= crop.rate}
            sounds[lowest] = replace(drawn, transforms=codecs).apply(crop).at(lowest)
            yield TrainingCrop(f"{session.speaker} {drawn.speed}", sounds, activity)


def crop_features(
    session: Session, policy: Policy, front_ends: Sequence[FrontEnd], detector: str, rng: "np.random.Generator"
) -> Iterator[tuple[str, list[np.ndarray | None]]]:
    """For each crop: its class, and each front end's frames, or None if its band is too narrow."""
    rates = [front_end.sample_rate for front_end in front_ends]
    for label, sounds, activity in make_crops(session, policy, rates, detector, rng):
        with suppress(NoSpeech):
            frames = [
                features(each, sounds[rate], activity) if rate in sounds else None
                for each, rate in zip(front_ends, rates, strict=True)
            ]
            yield label, frames


def in_batches(sessions: list[Session], crops: int) -> list[list[Session]]:
    """The sessions in runs of about this many crops."""
    numbered = zip(np.cumsum([session.crops for session in sessions]) // crops, sessions, strict=True)
    return [[session for _, session in batch] for _, batch in groupby(numbered, lambda pair: pair[0])]
