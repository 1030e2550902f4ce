"""The public speech behind the bundled system, as Kaldi data directories."""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from svtk.audio.reading import probe
from svtk.audio.source import Source
from svtk.corpus.dataset import DataSet, write_data_dir
from svtk.corpus.librispeech import read_speaker_sexes
from svtk.errors import InputError
from svtk.io.files import open_input, open_output
from svtk.io.folders import output_folder
from svtk.io.trials import TrialsBuilder

_ENROLLED, _TESTED = 8, 6  # a dev chapter's longest utterances


def _sessions(folder: Path, pattern: str) -> dict[Path, list[Path]]:
    sessions = defaultdict(list)
    for path in sorted(folder.glob(pattern), key=str):
        sessions[path.parent].append(path)
    if not sessions:
        raise InputError(f"{folder}: expected files like {pattern} in it, found none")
    return sessions


def _enrol(data: DataSet, model: str, speaker: str, paths: list[Path]) -> None:
    data.recordings |= {path.stem: Source(os.path.abspath(path)) for path in paths}
    data.models[model], data.speakers[model] = [path.stem for path in paths], speaker


def _train(speech: Path) -> DataSet:
    """dev-other, train-clean-5, speechocean762, and each reader's first utterance in train-clean-100."""
    data = DataSet("train")
    for subset in ("dev-other", "train-clean-5", "train-clean-100"):
        known = set(data.speakers.values())
        for chapter, paths in _sessions(speech / "LibriSpeech" / subset, "*/*/*.flac").items():
            if (reader := chapter.parent.name) not in known:
                if subset == "train-clean-100":
                    known.add(reader)
                _enrol(data, f"{reader}-{chapter.name}", reader, paths[:1] if reader in known else paths)
    for speaker, paths in _sessions(speech / "speechocean762", "WAVE/*/*.WAV").items():
        _enrol(data, speaker.name, speaker.name, paths)
    return data


def _dev(speech: Path) -> DataSet:
    """dev-clean. Each chapter is tried against every other chapter by a reader of its sex."""
    data, sexes = DataSet("dev"), read_speaker_sexes(speech / "LibriSpeech" / "SPEAKERS.TXT")
    for chapter, paths in _sessions(speech / "LibriSpeech" / "dev-clean", "*/*/*.flac").items():
        model, reader = f"{chapter.parent.name}-{chapter.name}", chapter.parent.name
        _enrol(data, model, reader, sorted(paths, key=lambda path: -probe(str(path)).frames)[:_ENROLLED])
        data.sexes[model] = sexes[reader]
    trials, targets = TrialsBuilder(), []
    for model in data.models:
        for other, utterances in data.models.items():
            for test in utterances[:_TESTED] if other != model and data.sexes[other] == data.sexes[model] else ():
                trials.add(model, test)
                targets.append(data.speakers[other] == data.speakers[model])
    data.trials, data.targets = trials.finish(), np.array(targets)
    return data


def write_sets(speech: str, out: str) -> None:
    """Write OUT/train, OUT/dev and OUT/noise, from a folder that holds LibriSpeech/, speechocean762/ and esc10/."""
    with output_folder(out):
        for paths in _sessions(Path(speech, "esc10"), "*/[123]-*.ogg").values():  # the other two folds are for tests
            for path in paths:
                with open_input(str(path)) as source, open_output(os.path.join(out, "noise", path.name)) as copy:
                    copy.write(source.read())
        for data in _train(Path(speech)), _dev(Path(speech)):
            write_data_dir(os.path.join(out, data.name), data)
