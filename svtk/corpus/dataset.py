"""One set of a corpus (train, dev or eval), and its form on disk: a Kaldi data directory."""

import os
import shlex
from dataclasses import dataclass, field, replace
from functools import partial
from glob import glob
from itertools import chain, compress

import numpy as np

from svtk.audio.rttm import is_rttm
from svtk.audio.source import Source
from svtk.audio.utterances import Utterance, parse_segment, read_segments
from svtk.corpus.problems import Problems
from svtk.errors import InputError, some
from svtk.io.columns import SEXES
from svtk.io.files import is_command, note_input
from svtk.io.folders import output_folder
from svtk.io.listing import Column
from svtk.io.listing_writer import write_listing
from svtk.io.tables.places import parse_place
from svtk.io.text import Report, read_groups, read_map, refuse, write_lines
from svtk.io.trials import read_conditions, read_trials, write_trials
from svtk.trials import Trials

SETS = ("train", "dev", "eval")
LISTS = ("wav.scp", "segments", "spk2utt", "utt2spk", "spk2gender", "model2spk", "trials", "conditions")


@dataclass
class DataSet:
    """The audio, models and trials of one set."""

    name: str
    recordings: dict[str, Source] = field(default_factory=dict)
    features: dict[str, str] = field(default_factory=dict)  # feats.scp, where that stands in for the recordings
    segments: dict[str, str] = field(default_factory=dict)  # utterance -> the rest of its line; empty if there are none
    joined: dict[str, list[str]] = field(default_factory=dict)  # a diarized speaker who is a test -> their segments
    models: dict[str, list[str]] = field(default_factory=dict)  # -> enrolment utterances
    sexes: dict[str, str] = field(default_factory=dict)  # of models
    speakers: dict[str, str] = field(default_factory=dict)  # of models, where a model key gave them
    owners: dict[str, str] = field(default_factory=dict)  # of utterances, tests included, where the lists say
    trials: Trials | None = None
    targets: np.ndarray | None = None
    conditions: dict[str, np.ndarray] = field(default_factory=dict)  # masks over the trials

    def utterance_ids(self) -> list[str]:
        """The ids of the features, or else of the segments, or else of the recordings."""
        return [*(self.features or self.segments or self.recordings), *self.joined]

    def utterance(self, key: str) -> Utterance:
        """The stretch of audio that an utterance id names."""
        if turns := tuple(map(self.utterance, self.joined.get(key, ()))):
            start, end = min(turn.start for turn in turns), max(turn.end or 0 for turn in turns)
            return replace(turns[0], start=start, end=end, turns=turns)
        return parse_segment(self.segments[key], self.recordings) if self.segments else Utterance(self.recordings[key])

    def speaker_of(self, model: str) -> str:
        """A model's speaker, who has the model's own id unless a model key says otherwise."""
        return self.speakers.get(model, model)

    def listed_utterances(self) -> list[str]:
        """The utterances that enrol a model or are tested, each once."""
        enrolled = (utterance for utterances in self.models.values() for utterance in utterances)
        return list(dict.fromkeys(chain(enrolled, self.trials.tests if self.trials else ())))

    def summary(self) -> str:
        """The counts of utterances, models and trials, for a log."""
        trials = f", {len(self.trials)} trials" if self.trials else ""
        targets = "" if self.targets is None else f" ({self.targets.sum()} targets)"
        return f"{len(self.utterance_ids())} utterances, {len(self.models)} models{trials}{targets}"

    def used_by(self, models: list[str], trials: Trials | None) -> set[str]:
        """The utterances that enrol these models, or that these trials test."""
        return set(trials.tests if trials else ()).union(*(self.models[model] for model in models))

    def keep(self, models: list[str], rows: np.ndarray | None) -> "DataSet":
        """Only these models, these rows of the trials, and the audio that they use."""
        subset = DataSet(self.name, models={model: self.models[model] for model in models})
        subset.sexes = {model: self.sexes[model] for model in models if model in self.sexes}
        subset.speakers = {model: self.speakers[model] for model in models if model in self.speakers}
        if self.trials is not None and rows is not None:
            subset.trials = self.trials.subset(rows)
            subset.targets = None if self.targets is None else self.targets[rows]
            subset.conditions = {name: mask[rows] for name, mask in self.conditions.items()}
        used = self.used_by(models, subset.trials)
        subset.features = {key: place for key, place in self.features.items() if key in used}
        subset.joined = {key: turns for key, turns in self.joined.items() if key in used}
        if self.segments:
            subset.segments = {key: value for key, value in self.segments.items() if key in used}
            used = {value.split()[0] for value in subset.segments.values()}
        subset.recordings = {key: source for key, source in self.recordings.items() if key in used}
        return subset


def read_sexes(path: str, report: Report = refuse) -> dict[str, str]:
    """A spk2gender file as id -> m or f."""
    sexes = read_map(path, report)
    for key, value in sexes.items():
        if value.lower() not in SEXES:
            raise InputError(f"{path}: key {key!r}: expected m or f, found {value!r}")
    return {key: SEXES[value.lower()] for key, value in sexes.items()}


def masks_by_sex(path: str, trials: Trials) -> dict[str, np.ndarray]:
    """(N,) masks of the `male` and `female` trials, by their models' sexes in the spk2gender file `path`."""
    sexes = read_sexes(path)
    if missing := [model for model in trials.models if model not in sexes]:
        raise InputError(f"{path}: no sex for the model {some(missing)}")
    male = np.array([sexes[model] == "m" for model in trials.models])[trials.model_index]
    return {name: mask for name, mask in (("male", male), ("female", ~male)) if mask.any()}


def _anchored(source: Source, folder: str, base: str | None) -> Source:
    """A relative path starts, as in Kaldi, at the working directory (`base`); else at the data directory or corpus."""
    if is_command(source.path):
        return Source(f"cd {shlex.quote(base)} && {source.path}") if base else source
    if os.path.isabs(source.path):
        return source
    starts = base or "", folder, os.path.join(folder, "..")
    candidates = [os.path.abspath(os.path.join(start, source.path)) for start in starts]
    found = list(dict.fromkeys(os.path.realpath(path) for path in candidates if os.path.exists(path)))
    if len(found) > 1:
        raise InputError(f"the relative path {source.path!r} could be {found[0]} or {found[1]}: make it absolute")
    return replace(source, path=next(filter(os.path.exists, candidates), candidates[0]))


def _anchored_place(value: str, folder: str, base: str | None) -> str:
    """The value of a line of feats.scp, with its path anchored as a recording's is."""
    path = parse_place(value).path
    return _anchored(Source(path), folder, base).path + value[len(path) :]


def has_only_features(folder: str) -> bool:
    """Whether a data directory has a feats.scp and no wav.scp."""
    audio, features = (note_input(os.path.join(folder, name)) for name in ("wav.scp", "feats.scp"))
    return not os.path.lexists(audio) and os.path.lexists(features)


def _only_rttm(folder: str) -> list[str]:
    """The folder's RTTM file, if it has just one."""
    names = glob("*.rttm", root_dir=note_input(folder))
    return [os.path.join(folder, names[0])] if len(names) == 1 else []


def read_data_dir(folder: str, problems: Problems, base: str | None = None, features: bool = False) -> DataSet:
    """Read a data directory, adding its faults to `problems`. Relative paths in wav.scp start at `base`.

    Enrolments are the lines of spk2utt, or else utt2spk turned round, or else the speakers of an RTTM file. With
    `features`, the utterances are those of feats.scp, and the lists about audio are not read.
    """
    data = DataSet(folder)
    report = partial(problems.add, f"a bad line in {folder}")

    def present(name: str) -> list[str]:
        if name in (("wav.scp", "segments") if features else ("feats.scp",)):
            return []
        path = note_input(os.path.join(folder, name))
        return [path] if os.path.lexists(path) or name.endswith(".scp") else []

    for path in present("feats.scp"):
        with problems.collecting(path):
            data.features = {key: _anchored_place(value, folder, base) for key, value in read_map(path, report).items()}
            if not data.features:
                raise InputError(f"{path}: expected at least one line, found none")
    for path in present("wav.scp"):
        with problems.collecting(path):
            data.recordings = {
                key: _anchored(Source.parse(value), folder, base) for key, value in read_map(path, report).items()
            }
    for path in present("trials"):
        with problems.collecting(path):
            data.trials, data.targets = read_trials(path, report)
            for conditions in present("conditions"):
                data.conditions = read_conditions(conditions, data.trials)
    has_speakers = present("spk2utt") or present("utt2spk")
    tried = {*data.trials.models, *data.trials.tests} if data.trials else set()
    # Where other lists name all that is used, an RTTM file beside them is something else, such as a reference.
    complete = features or has_speakers or (tried and tried <= data.recordings.keys())
    for path in present("segments") or ([] if complete else _only_rttm(folder)):
        with problems.collecting(path):
            data.segments = read_segments(path, report)
            if not has_speakers and is_rttm(path):
                for turn in data.segments:  # `recording-speaker-start-end`: a diariser's labels hold in one recording
                    data.models.setdefault(turn.rsplit("-", 2)[0], []).append(turn)
                tests = data.trials.tests if data.trials else []
                data.joined = {test: data.models[test] for test in tests if test in data.models}
                data.segments |= {name: f"{name} 0 -1" for name in data.recordings if name in tried}
    for path in present("spk2utt"):
        with problems.collecting(path):
            data.models = read_groups(path, report)
    for path in present("utt2spk"):
        with problems.collecting(path):
            owners = data.owners = read_map(path, report)
            if any(len(owner.split()) > 1 for owner in owners.values()):
                raise InputError(f"{path}: expected `utterance speaker`, found a line with more fields")
            if not present("spk2utt"):
                for utterance, owner in owners.items():
                    data.models.setdefault(owner, []).append(utterance)
            listed = {(utterance, model) for model, utterances in data.models.items() for utterance in utterances}
            disputed = [u for u, _ in listed if owners.get(u) in data.models and (u, owners[u]) not in listed]
            problems.add_ids(path, sorted(disputed), "utterance(s) that spk2utt gives to another speaker")
    for path in present("spk2gender"):
        with problems.collecting(path):
            data.sexes = read_sexes(path, report)
    for path in present("model2spk"):
        with problems.collecting(path):
            data.speakers = read_map(path, report)
    if data.trials:
        _enrol_utterances(data, data.trials)
    return data


def _enrol_utterances(data: DataSet, trials: Trials) -> None:
    """In Kaldi's VoxCeleb trials, the model is one utterance."""
    owners = {utterance: model for model, utterances in data.models.items() for utterance in utterances}
    for model in trials.models:
        if model not in data.models and model in (data.features or data.segments or data.recordings):
            data.models[model] = [model]
            data.speakers[model] = data.speaker_of(owner := owners.get(model, model))
            if owner in data.sexes:
                data.sexes[model] = data.sexes[owner]


def load_data_dir(folder: str, need_audio: bool = True) -> DataSet:
    """Read a data directory, or raise one error that lists its faults. Without `need_audio`, features will do."""
    problems = Problems()
    data = read_data_dir(folder, problems, features=not need_audio and has_only_features(folder))
    problems.check()
    return data


def write_data_dir(folder: str, data: DataSet, replace: bool | None = None) -> None:
    """Write a set under the rule of `output_folder`. Trials keep their order, and the other lists are sorted."""
    if data.joined:
        raise InputError(
            f"{data.name}: Kaldi's lists cannot hold a test of several turns, such as {some(data.joined, 1)}: score "
            "this directory with svtk apply-system, or name single turns as the tests"
        )
    with output_folder(folder, LISTS, replace):
        _write_lists(folder, data)


def _write_lists(folder: str, data: DataSet) -> None:
    owners = [(utterance, model) for model, utterances in data.models.items() for utterance in utterances]
    tests = data.trials.tests if data.trials and data.models else []  # with no spk2utt, they would pass for models
    owners += [(test, data.owners[test]) for test in tests if test in data.owners]
    maps: dict[str, dict] = {
        "wav.scp": data.recordings,
        "feats.scp": data.features,
        "segments": data.segments,
        "spk2utt": {model: " ".join(sorted(utterances)) for model, utterances in data.models.items()},
        "utt2spk": dict(reversed(owners)),  # the first model, where several share an utterance
        "spk2gender": data.sexes,
        "model2spk": data.speakers,
    }
    for name, table in maps.items():
        if table:
            write_lines(os.path.join(folder, name), (f"{key} {table[key]}" for key in sorted(table)))
    if data.trials is not None:
        write_trials(os.path.join(folder, "trials"), data.trials, data.targets)
        if data.conditions:
            _write_conditions(os.path.join(folder, "conditions"), data.trials, data.conditions)


def _write_conditions(path: str, trials: Trials, conditions: dict[str, np.ndarray]) -> None:
    """`model test [condition ...]`. Trials are many, so each distinct test with its conditions is spelt once."""
    codes = trials.test_index.astype(np.int64)
    for number, mask in enumerate(conditions.values(), 1):
        codes = 2 * codes + mask
        if number % 30 == 0:  # before the codes outgrow 63 bits
            codes = np.unique(codes, return_inverse=True)[1]
    _, firsts, index = np.unique(codes, return_index=True, return_inverse=True)
    flags = np.column_stack([mask[firsts] for mask in conditions.values()]).tolist()
    tests = (trials.tests[test] for test in trials.test_index[firsts])
    tails = [" ".join([test, *compress(conditions, row)]) for test, row in zip(tests, flags, strict=True)]
    write_listing(path, [Column(trials.models, trials.model_index), Column(tails, index)])
