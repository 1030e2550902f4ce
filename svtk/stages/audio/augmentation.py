"""Augmented copies of utterances: their names and speakers, and the stage that writes them out as audio."""

import io
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from svtk.audio.sound import FULL_SCALE, Audio
from svtk.augment.policy import Policy
from svtk.augment.transforms import Augmentation, Crop
from svtk.errors import InputError
from svtk.io.files import all_or_nothing, open_output
from svtk.io.folders import output_folder
from svtk.io.text import write_lines
from svtk.seeding import generator
from svtk.stages.audio.recordings import Recordings
from svtk.stages.audio.speech import write_seconds

log = logging.getLogger(__name__)


def _at_speed(name: str, speed: float) -> str:
    """Kaldi's name for an utterance or a speaker at another speed."""
    return name if speed == 1 else f"sp{speed:g}-{name}"


class Copy(NamedTuple):
    """One version of an utterance."""

    key: str
    source: str  # the utterance's key
    augmentation: Augmentation

    def apply(self, audio: Audio) -> Audio:
        """The copy's audio, at the utterance's rate."""
        return self.augmentation.apply(audio).at(audio.rate)

    def start(self, audio: Audio) -> float:
        """The seconds into the utterance at which the copy starts."""
        crops = tuple(each for each in self.augmentation.transforms if isinstance(each, Crop))
        return Augmentation(crops).apply(Audio(np.arange(len(audio.samples)), audio.rate)).samples[0] / audio.rate


@dataclass(frozen=True)
class Copies:
    """`count` copies of each utterance. Each depends only on the seed, the utterance's key and its own number."""

    count: int = 1
    policy: Policy = field(default_factory=Policy)
    seed: int = 0

    def of(self, key: str, seconds: float) -> Iterator[Copy]:
        """The copies of an utterance that lasts `seconds`, named `[spSPEED-]KEY-augNUMBER`."""
        for number in range(1, self.count + 1):
            augmentation = self.policy.draw(generator(self.seed, name := f"{key}-aug{number}"), seconds)
            yield Copy(_at_speed(name, augmentation.speed), key, augmentation)


def speakers_of(copies: Iterable[Copy], speakers: Mapping[str, str]) -> dict[str, str]:
    """The speaker of each copy whose utterance has one. Each speed makes another speaker, `spSPEED-SPEAKER`."""
    known = (copy for copy in copies if copy.source in speakers)
    return {copy.key: _at_speed(speakers[copy.source], copy.augmentation.speed) for copy in known}


def write_records(path: str, copies: Iterable[Copy]) -> None:
    """Write `key JSON` lines: the utterance that each copy came from, and all that was done to it."""
    lines = (f"{copy.key} {json.dumps({'source': copy.source} | copy.augmentation.record())}" for copy in copies)
    write_lines(path, lines)


def _write_wav(path: str, audio: Audio) -> None:
    """16-bit PCM, made quieter if it would clip."""
    import soundfile

    gain = min(1.0, (FULL_SCALE - 1) / max(float(np.abs(audio.samples).max()), 1.0))
    soundfile.write(wav := io.BytesIO(), np.rint(audio.samples * gain).astype(np.int16), audio.rate, format="WAV")
    with open_output(path) as file:
        file.write(wav.getvalue())


@all_or_nothing()
def augment_data(data: str, new: str, copies: Copies, *, skip_bad: bool = False, replace: bool = False) -> None:
    """Write the data directory `new`, with its audio: copies of each utterance of the data directory `data`."""
    from svtk.corpus.dataset import LISTS, load_data_dir

    dataset = load_data_dir(data)
    recordings = Recordings(data, {key: dataset.utterance(key) for key in dataset.utterance_ids()}, skip_bad)
    models = {key: model for model, keys in dataset.models.items() for key in keys}
    speakers = {key: dataset.speaker_of(owner) for key, owner in (dataset.owners | models).items()}
    sexes = {dataset.speaker_of(model): sex for model, sex in dataset.sexes.items()}

    def altered(key: str, audio: Audio) -> list[tuple[Copy, Audio]]:
        if not len(audio.samples):
            raise InputError("expected audio, found no samples")
        return [(copy, copy.apply(audio)) for copy in copies.of(key, audio.seconds)]

    with output_folder(new, LISTS, replace):
        done, paths, durations = [], {}, {}
        for copy, audio in recordings.map(altered):
            paths[copy.key] = os.path.abspath(os.path.join(new, "audio", f"{quote(copy.key, safe='')}.wav"))
            _write_wav(paths[copy.key], audio)
            done.append(copy)
            durations[copy.key] = audio.seconds
        if not done:
            raise InputError(f"{data}: there is nothing to write")
        done.sort(key=lambda copy: copy.key)
        utt2spk = speakers_of(done, speakers)
        spk2utt: dict[str, list[str]] = {}
        for key, speaker in utt2spk.items():
            spk2utt.setdefault(speaker, []).append(key)
        lists = {
            "wav.scp": paths,
            "utt2spk": utt2spk,
            "spk2utt": {speaker: " ".join(keys) for speaker, keys in spk2utt.items()},
            "spk2gender": {utt2spk[c.key]: sexes[speakers[c.source]] for c in done if speakers.get(c.source) in sexes},
        }
        for name, table in lists.items():
            if table:
                write_lines(os.path.join(new, name), (f"{key} {table[key]}" for key in sorted(table)))
        write_seconds(os.path.join(new, "utt2dur"), dict(sorted(durations.items())))
        write_records(os.path.join(new, "augmentations"), done)
    log.info("%d copies of %d speakers written", len(done), len(spk2utt))
