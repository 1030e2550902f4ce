"""A whole CORPUS, with its sets train, dev and eval: reading, validating, importing, and making one from a folder."""

import logging
import os

import numpy as np

from svtk.corpus.audio_index import AudioIndex
from svtk.corpus.checks import completeness, leaks
from svtk.corpus.checks.features import check_features
from svtk.corpus.dataset import SETS, DataSet, has_only_features, read_data_dir, write_data_dir
from svtk.corpus.lists.finding import find_lists
from svtk.corpus.lists.importing import import_lists
from svtk.corpus.problems import Problems
from svtk.corpus.splitting.protocol import Protocol, make_sets
from svtk.corpus.splitting.recordings import Naming, find_recordings
from svtk.errors import InputError, located, some
from svtk.io.files import all_or_nothing, note_input, pending_outputs
from svtk.io.folders import output_folder
from svtk.io.text import write_lines
from svtk.trials import Trials

log = logging.getLogger(__name__)


def read_corpus(
    root: str, problems: Problems, base: str | None = None, own_features: bool = False
) -> dict[str, DataSet]:
    """The sets of `lists/` with `audio/`, or else of Kaldi data directories, whose relative paths start at `base`.

    Each directory's feats.scp stands in for its audio with `own_features`, or if train has no wav.scp.
    """
    sets = {}
    own_features = own_features or has_only_features(os.path.join(root, "train"))
    if os.path.isdir(folder := note_input(os.path.join(root, "lists"))):
        if own_features:
            raise InputError(
                f"{root}: expected Kaldi directories with a feats.scp in each, found lists/; "
                "svtk import-corpus writes such directories into another folder"
            )
        audio = AudioIndex(os.path.join(root, "audio"))
        for name, lists in find_lists(folder, problems).items():
            sets[name] = import_lists(name, audio, lists, problems)
    else:
        for name in SETS:
            if os.path.isdir(folder := note_input(os.path.join(root, name))):
                if name == "dev" and not os.listdir(folder):  # what is left of a set that svtk has removed
                    continue
                sets[name] = read_data_dir(folder, problems, base, own_features)
                completeness.check_ids(sets[name], problems)
            elif os.path.islink(folder):
                problems.add("a broken link", f"{folder}: expected a data directory, found a link to nothing")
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


def _check_set(name: str, data: DataSet, problems: Problems, sample_rate: int, need_sexes: bool) -> None:
    models, trials = _in_use(name, data)
    if not data.features:
        completeness.check_audio(data, data.used_by(models, trials), problems, sample_rate)
    completeness.check_models_known(data, problems)
    completeness.check_classes(data, problems)
    if not data.models:
        problems.add("no models", f"{data.name}: expected an enrolment list, spk2utt or utt2spk, found none to use")
    if name != "train" and data.trials is None:
        problems.add("no trials", f"{data.name}: expected a trial list, found none to use")
    if name == "dev" and data.trials is not None and data.targets is None:
        problems.add("no key", f"{data.name}: expected a key: dev is for calibration; remove the set or label it")
    if need_sexes or data.sexes:
        sexless = [model for model in models if model not in data.sexes]
        problems.add_ids(data.name, sexless, "model(s) with no sex in the lists or in spk2gender")


def validate_corpus(
    root: str, sample_rate: int = 8000, need_sexes: bool = False, base: str | None = None, own_features: bool = False
) -> None:
    """Log the size of each set, or raise one error that lists every problem. `sample_rate` is the lowest, in Hz."""
    problems = Problems()
    sets = read_corpus(root, problems, base, own_features)
    for name in ("train", "eval"):
        if name not in sets:
            problems.add("no set", f"{root}: expected a set named {name}, found only {', '.join(sets)}")
    for name, data in sets.items():
        _check_set(name, data, problems, sample_rate, need_sexes)
        if need_sexes and "train" in sets and (absent := set(data.sexes.values()) - set(sets["train"].sexes.values())):
            problems.add("no impostors", f"{data.name}: train has no speaker of the sex {' or '.join(sorted(absent))}")
    leaks.check_leaks(list(sets.values()), problems, check_features(list(sets.values()), problems))
    problems.check()
    for name, data in sets.items():
        log.info("%s: %s", name, data.summary())


def _write_sets(root: str, sets: dict[str, DataSet], replace: bool) -> None:
    for name, data in sets.items():
        write_data_dir(os.path.join(root, name), data, replace)
    for name, data in sets.items():
        log.info("%s: %s", os.path.join(root, name), data.summary())


def import_corpus(
    root: str, folder: str, base: str | None = None, replace: bool = False, own_features: bool = False
) -> None:
    """Write what a recipe uses of each set as the data directory `folder/SET`, and list the sets in `folder/sets`."""
    with output_folder(folder, replace=replace):
        problems = Problems()
        sets = read_corpus(root, problems, base, own_features)
        problems.check()
        for name, whole in sets.items():
            models, trials = _in_use(name, whole)
            data = sets[name] = whole.keep(models, np.arange(len(trials)) if trials else None)
            if unused := sorted(set(whole.utterance_ids()).difference(data.utterance_ids())):
                log.warning("%s: no model or trial uses %d utterances: %s", name, len(unused), some(unused, 10))
            data.speakers = {model: data.speaker_of(model) for model in data.models}
        for name in set(SETS).difference(sets):
            write_data_dir(os.path.join(folder, name), DataSet(name), replace)
        _write_sets(folder, sets, replace)
        states = (f"{name} {'unlabelled' if data.targets is None else 'labelled'}" for name, data in sets.items())
        write_lines(os.path.join(folder, "sets"), states)


def split_speakers(
    folder: str, root: str, protocol: Protocol, naming: Naming, channel: int | None = None, replace: bool = False
) -> None:
    """Make the corpus `root` from a folder of recordings. `channel` is the one to take from stereo files."""
    if os.path.isdir(lists := os.path.join(root, "lists")):
        raise InputError(f"{lists} would be read in place of the new sets: choose another folder")
    with all_or_nothing():
        with output_folder(root, replace=replace):
            recordings = find_recordings(folder, naming, channel)
            with located(folder):
                sets = make_sets(recordings, protocol)
            _write_sets(root, sets, replace)
        for name in set(SETS).difference(sets):  # such as VoxCeleb's test set, which import-lists wrote
            path = os.path.realpath(os.path.join(root, name, "wav.scp"))
            if os.path.exists(path) and path not in pending_outputs():
                log.warning("%s is not from this split, and stays in the corpus", os.path.join(root, name))
