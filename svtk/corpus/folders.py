"""A corpus from a folder of `speaker/recording.wav`, with no lists."""

import math
import os
from collections import defaultdict

import numpy as np

from svtk.audio.reading import Source, probe
from svtk.corpus.audio_index import is_audio, list_files, strip_extension
from svtk.corpus.dataset import DataSet
from svtk.errors import InputError, some
from svtk.io.trials import MAX_TRIALS
from svtk.seeding import generator
from svtk.trials import Trials

_UNREADABLE = (".3gp", ".aac", ".amr", ".mka", ".mkv", ".mov", ".mp4", ".webm", ".wma")


def _refuse_what_would_be_lost(files: list[str]) -> None:
    """Recordings in a format that svtk cannot read, unless a converted copy lies beside them, and lost folders."""
    converted = set(map(strip_extension, filter(is_audio, files)))
    if lost := [p for p in files if p.lower().endswith(_UNREADABLE) and p.rpartition(".")[0] not in converted]:
        raise InputError(f"cannot read {some(lost)}: convert them to WAV or FLAC, or move them away")
    if broken := [path for path in files if not os.path.splitext(path)[1] and not os.path.exists(path)]:
        raise InputError(f"expected folders, found links to nothing: {some(broken)}")


def _source(path: str, channel: int | None) -> Source:
    try:
        channels = probe(path).channels
    except InputError:
        return Source(path)  # validation reports all such files at once
    if channels > 1 and channel is None:
        raise InputError(f"{path}: has {channels} channels: choose one with --side")
    return Source(path, channel if channels > 1 else None)


def _recordings_by_speaker(folder: str, channel: int | None) -> dict[str, dict[str, Source]]:
    speakers: defaultdict[str, dict[str, Source]] = defaultdict(dict)
    folders: dict[str, str] = {}
    _refuse_what_would_be_lost(files := list_files(folder))
    for path in filter(is_audio, files):
        relative = os.path.relpath(path, folder)
        if "/" not in relative or not path.isprintable():
            raise InputError(f"{path!r}: expected a printable name inside a speaker's folder")
        key = "_".join(strip_extension(relative).split())
        speaker, top = key.partition("/")[0], relative.partition("/")[0]
        if key in speakers[speaker] or folders.setdefault(speaker, top) != top:
            raise InputError(f"{path}: another file or folder also reduces to the id {key!r}")
        speakers[speaker][key] = _source(path, channel)
    return speakers


def _try_all(data: DataSet, enrol: int) -> None:
    """Enrol each speaker on its first recordings, and try every model against all the others."""
    tests, owners = [], []
    for number, (speaker, utterances) in enumerate(data.models.items()):
        count = min(enrol, len(utterances) - 1)
        data.models[speaker] = utterances[:count]
        tests += utterances[count:]
        owners += [number] * len(utterances[count:])
    if len(data.models) * len(tests) > MAX_TRIALS:
        raise InputError(
            f"expected at most {MAX_TRIALS} trials, found {len(data.models) * len(tests)}: lower the shares"
        )
    model_index, test_index = np.indices((len(data.models), len(tests)), np.int32).reshape(2, -1)
    data.trials = Trials(list(data.models), tests, model_index, test_index)
    data.targets = np.array(owners)[test_index] == model_index


def split_speakers(
    folder: str, shares: dict[str, float], enrol: int, channel: int | None, seed: int
) -> dict[str, DataSet]:
    """`shares` of the speakers go to each named set, and the rest to train. `channel` is that of stereo files."""
    speakers = _recordings_by_speaker(folder, channel)
    order = sorted(speakers, key=lambda speaker: generator(seed, speaker).random())
    testable = [speaker for speaker in order if len(speakers[speaker]) > 1]
    members = {}
    for name, share in shares.items():
        if share:
            count = max(2, math.ceil(share * len(speakers)))
            members[name], testable = testable[:count], testable[count:]
    members["train"] = sorted(set(speakers).difference(*members.values()))
    if min(map(len, members.values())) < 2:
        raise InputError(
            f"{folder}: expected at least 2 speakers for each of {', '.join(members)}, with 2 or more recordings "
            f"outside train, found {len(speakers)} speakers: {some(speakers)}"
        )
    sets = {}
    for name, chosen in members.items():
        data = sets[name] = DataSet(name, models={speaker: sorted(speakers[speaker]) for speaker in sorted(chosen)})
        data.recordings = {key: source for speaker in chosen for key, source in speakers[speaker].items()}
        if name != "train":
            _try_all(data, enrol)
    return sets
