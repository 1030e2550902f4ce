"""A recipe's CORPUS: `lists/` with `audio/`, or Kaldi data directories."""

import logging
import os
import re
from pathlib import Path

import numpy as np

from svtk.corpus import leaks, validation
from svtk.corpus.audio_index import AudioIndex
from svtk.corpus.dataset import DataSet, read_data_dir
from svtk.corpus.lists import Lists, import_lists
from svtk.corpus.problems import Problems
from svtk.errors import InputError
from svtk.io.files import note_input

SETS = ("train", "dev", "eval")
log = logging.getLogger(__name__)


def _lists_of(folder: Path, name: str) -> Lists:
    """SET.trn, SET.male.trn, SET-f.ndx and so on, and any such files under SET/."""
    for path in (folder, *filter(Path.is_dir, folder.rglob("*"))):
        note_input(str(path))
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    paths = [path for path in files if re.match(rf"{name}[./_-]", str(path.relative_to(folder)), re.IGNORECASE)]
    kinds = ".trn", ".ndx", ".key", ".seg"
    if unread := [str(path) for path in paths if path.suffix.lower() not in kinds]:
        log.warning("not read, since only names that end in %s are: %s", " ".join(kinds), ", ".join(unread))
    trn, ndx, key, segment_key = ([str(path) for path in paths if path.suffix.lower() == kind] for kind in kinds)
    return Lists(trn, ndx, key, segment_key)


def read_corpus(root: str, problems: Problems, base: str | None = None) -> dict[str, DataSet]:
    folder = Path(root)
    sets = {}
    if os.path.isdir(note_input(str(folder / "lists"))):
        audio = AudioIndex(str(folder / "audio"))
        for name in SETS:
            lists = _lists_of(folder / "lists", name)
            if lists.trn or lists.ndx or lists.key:
                sets[name] = import_lists(name, audio, lists, problems)
    else:
        for name in SETS:
            if os.path.isdir(note_input(str(folder / name))):
                sets[name] = read_data_dir(str(folder / name), problems, base)
                validation.check_ids(sets[name], problems)
    if not sets:
        raise InputError(
            f"{root}: expected lists/ and audio/, or the Kaldi directories train/ and eval/; "
            "svtk split-speakers makes a corpus from a folder of speaker/recording files"
        )
    return sets


def used_part(name: str, data: DataSet) -> DataSet:
    """A Kaldi directory often holds more than its trials need, such as each test as a speaker of its own."""
    if data.trials and name != "train":
        return data.keep([model for model in data.trials.models if model in data.models], np.arange(len(data.trials)))
    return data.keep(list(data.models), None)


def validate_corpus(root: str, sample_rate: int, need_sexes: bool, base: str | None = None) -> dict[str, DataSet]:
    """The corpus's sets, or one error that lists every problem."""
    problems = Problems()
    sets = read_corpus(root, problems, base)
    for name in ("train", "eval"):
        if name not in sets:
            problems.add("no set", f"{root}: expected a set named {name}, found only {', '.join(sets)}")
    for name, data in sets.items():
        validation.check_audio(data, set(used_part(name, data).utterance_ids()), problems, sample_rate)
        validation.check_models_known(data, problems)
        validation.check_classes(data, problems)
        leaks.check_self_trials(data, problems)
        if not data.models:
            problems.add("no models", f"{data.name}: expected an enrolment list, spk2utt or utt2spk, found none to use")
        if name != "train" and data.trials is None:
            problems.add("no trials", f"{data.name}: expected a trial list, found none to use")
        if name == "dev" and data.trials is not None and data.targets is None:
            problems.add("no key", f"{data.name}: expected a key: dev is for calibration; remove the set or label it")
        if need_sexes or data.sexes:
            models = data.trials.models if data.trials and name != "train" else list(data.models)
            sexless = [model for model in models if model in data.models and model not in data.sexes]
            problems.add_ids(data.name, sexless, "model(s) with no sex in the lists or in spk2gender")
        if need_sexes and "train" in sets and (absent := set(data.sexes.values()) - set(sets["train"].sexes.values())):
            problems.add("no impostors", f"{data.name}: train has no speaker of the sex {' or '.join(sorted(absent))}")
    leaks.check_disjoint(list(sets.values()), problems)
    problems.check()
    return sets
