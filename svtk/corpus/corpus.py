"""A recipe's CORPUS: `lists/` with `audio/`, or Kaldi data directories."""

import logging
import os
import re
from pathlib import Path

import numpy as np

from svtk.corpus import leaks, validation
from svtk.corpus.audio_index import AudioIndex, list_files
from svtk.corpus.dataset import DataSet, read_data_dir
from svtk.corpus.lists import Lists, import_lists
from svtk.corpus.problems import Problems
from svtk.errors import InputError
from svtk.io.files import note_input
from svtk.trials import Trials

SETS = ("train", "dev", "eval")
_ENDINGS = (".trn", ".ndx", ".key", ".seg")
log = logging.getLogger(__name__)


def _find_lists(folder: str, problems: Problems) -> dict[str, Lists]:
    """For each set, SET.trn, SET.male.trn, SET-f.ndx and so on, and any such files under SET/."""
    by_set: dict[str | None, list[str]] = {name: [] for name in (*SETS, None)}
    for path in sorted(map(Path, list_files(folder))):
        match = re.match(rf"({'|'.join(SETS)})([./_ -]|$)", os.path.relpath(path, folder).lower())
        if path.exists():
            by_set[match[1] if match else None].append(str(path))
        elif match or path.suffix.lower() in _ENDINGS:
            problems.add("a broken link", f"{note_input(str(path))}: expected a list, found a link to nothing")
    others = by_set.pop(None)
    read = {os.path.realpath(path) for paths in by_set.values() for path in paths}
    stray = [path for path in others if path.lower().endswith(_ENDINGS) and os.path.realpath(path) not in read]
    fault = "list(s) in no set, to rename as train.*, dev.* or eval.*, or to move away"
    problems.add_ids(folder, [os.path.relpath(path, folder) for path in stray], fault)
    if unread := [path for paths in by_set.values() for path in paths if not path.lower().endswith(_ENDINGS)]:
        log.warning("not read, since only names that end in %s are: %s", " ".join(_ENDINGS), ", ".join(unread))
    sets = {}
    for name in SETS:
        trn, ndx, key, segment_key = ([p for p in by_set[name] if p.lower().endswith(ending)] for ending in _ENDINGS)
        if trn or ndx or key:
            sets[name] = Lists(trn, ndx, key, segment_key)
    return sets


def read_corpus(root: str, problems: Problems, base: str | None = None) -> dict[str, DataSet]:
    folder = Path(root)
    sets = {}
    if os.path.isdir(note_input(str(folder / "lists"))):
        audio = AudioIndex(str(folder / "audio"))
        for name, lists in _find_lists(str(folder / "lists"), problems).items():
            sets[name] = import_lists(name, audio, lists, problems)
    else:
        for name in SETS:
            if os.path.isdir(note_input(str(folder / name))):
                if name == "dev" and not os.listdir(folder / name):  # what is left of a set that svtk has removed
                    continue
                sets[name] = read_data_dir(str(folder / name), problems, base)
                validation.check_ids(sets[name], problems)
            elif (folder / name).is_symlink():
                problems.add("a broken link", f"{folder / name}: expected a data directory, found a link to nothing")
    if not sets:
        problems.check()
        raise InputError(
            f"{root}: expected lists/ and audio/, or the Kaldi directories train/ and eval/; "
            "svtk split-speakers makes a corpus from a folder of speaker/recording files"
        )
    return sets


def _in_use(name: str, data: DataSet) -> tuple[list[str], Trials | None]:
    """The models and trials that a recipe runs.

    A Kaldi directory often holds more than its trials need, such as each test as a speaker of its own.
    """
    if data.trials and name != "train":
        return [model for model in data.trials.models if model in data.models], data.trials
    return list(data.models), None


def used_part(name: str, data: DataSet) -> DataSet:
    models, trials = _in_use(name, data)
    return data.keep(models, np.arange(len(trials)) if trials else None)


def validate_corpus(root: str, sample_rate: int, need_sexes: bool, base: str | None = None) -> dict[str, DataSet]:
    """The corpus's sets, or one error that lists every problem."""
    problems = Problems()
    sets = read_corpus(root, problems, base)
    for name in ("train", "eval"):
        if name not in sets:
            problems.add("no set", f"{root}: expected a set named {name}, found only {', '.join(sets)}")
    for name, data in sets.items():
        validation.check_audio(data, data.used_by(*_in_use(name, data)), problems, sample_rate)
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
