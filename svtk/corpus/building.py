"""Writing a corpus as `audio/` and SRE10-style `lists/`."""

import io
import os
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
import soundfile

from svtk.corpus.dataset import SETS
from svtk.io.files import open_output
from svtk.io.folders import output_folder
from svtk.io.text import write_lines

RATE = 8000
# A recipe would read these as part of the corpus, or the new lists would hide them from it.
_CLAIMS = ("lists/**/*.trn", "lists/**/*.ndx", "lists/**/*.key", "lists/**/*.seg", "train/wav.scp", "eval/wav.scp")


class SpeakerSession(NamedTuple):
    """Recordings of one speaker on one occasion."""

    id: str
    speaker: str
    sex: str
    recordings: list[str]


def corpus_folder(root: str) -> AbstractContextManager[None]:
    """The `output_folder` of a corpus. Lists with no audio where a builder puts it are somebody else's."""
    built = any(os.path.isdir(os.path.join(root, "audio", name)) for name in SETS)
    return output_folder(root, _CLAIMS, strict=not built)


def write_recording(root: str, name: str, recording: str, samples: np.ndarray, subtype: str, comment: str = "") -> None:
    """Write (N,) samples at RATE as `root/audio/name/recording.wav`, in a subtype of libsndfile's.

    The `comment` goes into the file's header.
    """
    data = io.BytesIO()
    with soundfile.SoundFile(data, "w", RATE, 1, subtype, format="WAV") as sound:
        if comment:
            sound.comment = comment
        sound.write(samples)
    with open_output(os.path.join(root, "audio", name, f"{recording}.wav")) as file:
        file.write(data.getvalue())


def write_lists(root: str, name: str, models: list[SpeakerSession], sessions: list[SpeakerSession]) -> None:
    """Train gets a model key. Elsewhere each model is tried on every other session of its sex."""
    stem = os.path.join(root, "lists", name)
    enrolments = (f"{m.id} {m.sex} " + ",".join(f"{name}/{file}.wav:A" for file in m.recordings) for m in models)
    write_lines(f"{stem}.trn", enrolments)
    if name == "train":
        write_lines(f"{stem}.key", (f"{model.id},{model.speaker}" for model in models))
        return
    trials = [
        (model, test, "target" if model.speaker == other.speaker else "nontarget")
        for model in models
        for other in sessions
        if other.id != model.id and other.sex == model.sex
        for test in other.recordings
    ]
    write_lines(f"{stem}.ndx", (f"{model.id} {model.sex} {name}/{test}.wav:A" for model, test, _ in trials))
    write_lines(f"{stem}.key", (f"{model.id},{test},a,{label}" for model, test, label in trials))
