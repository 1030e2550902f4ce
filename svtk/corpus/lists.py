"""Joining enrolment lists, trial lists and keys with the audio into one data set."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from svtk.audio.reading import Source, probe
from svtk.corpus.audio_index import AudioIndex, is_audio, list_audio, strip_extension
from svtk.corpus.dataset import SEXES, DataSet
from svtk.corpus.list_reader import read_rows
from svtk.corpus.problems import Problems
from svtk.corpus.rows import Row, is_unscored
from svtk.corpus.sides import Side, parse_side
from svtk.corpus.speakers import SpeakerKeys
from svtk.corpus.trial_lines import NOT_SCORED, UNLABELLED, TrialLines, rows_in_key
from svtk.errors import InputError, some
from svtk.trials import Trials, positions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lists:
    trn: Sequence[str] = ()  # enrolment lists, or folders in which each file is a model
    ndx: Sequence[str] = ()
    key: Sequence[str] = ()  # trial keys and model keys
    segment_key: Sequence[str] = ()  # `segment [side] speaker`
    order: str | None = None  # of a trial list with two bare columns: model-first or test-first


def _sex_in_path(path: str) -> str | None:
    """SRE05, 06 and 08 give the sex only there. Folders far above the list say nothing about it."""
    words = re.split(r"[^a-z]+", " ".join(os.path.abspath(path).lower().split("/")[-2:]))
    found = {SEXES[word] for word in words if word in ("male", "female")}
    return found.pop() if len(found) == 1 else None


class _Importer:
    def __init__(self, name: str, lists: Lists, problems: Problems) -> None:
        self.data = DataSet(name)
        self.lists, self.problems = lists, problems
        self.spellings: defaultdict[str, dict[Side, str]] = defaultdict(dict)  # id -> spelling -> where first seen
        self.path_sexes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)  # (model, kind of list) -> sexes
        self.enrolled: set[str] = set()  # the models of the enrolment lists
        self.speakers = SpeakerKeys(self.data, problems)

    def test_first(self, cells: list[str]) -> bool:
        if self.lists.order:
            return self.lists.order == "test-first"
        first, second = (cell in self.data.models for cell in cells)
        if first == second and (first or not self.data.models):
            raise InputError("fits both `model test` and `test model`: give --trial-order")
        return second

    def rows(self, paths: Sequence[str], kind: str) -> Iterator[tuple[str, int, Row]]:
        for path in paths:
            path_sex, empty = _sex_in_path(path), True
            with self.problems.collecting(path):
                if kind == "trn" and os.path.isdir(path):
                    rows = self.folder_rows(path)
                else:
                    rows = read_rows(path, kind, self.problems, self.test_first)
                for number, row in rows:
                    empty, row = False, self.as_enrolled(row)
                    if row.sex and self.data.sexes.setdefault(row.model, row.sex) != row.sex:
                        self.problems.add("two sexes", f"{path}:{number}: the model {row.model!r} is both m and f")
                    if path_sex:
                        self.path_sexes[row.model, kind].add(path_sex)
                    if row.enrolment and row.model not in self.data.models:
                        self.data.models[row.model] = [row.enrolment.id]
                    for side in (*row.sides, row.enrolment) if row.enrolment else row.sides:
                        if side not in self.spellings[side.id]:
                            self.spellings[side.id][side] = f"{path}:{number}"
                    yield path, number, row
                if empty:
                    raise InputError(f"{path}: expected at least one usable line, found none")

    def as_enrolled(self, row: Row) -> Row:
        """A model's id may look like a recording's path, and its enrolment list then says what it is."""
        if not (row.enrolment and row.enrolment.file in self.enrolled):
            return row
        _, file, channel, *_ = row.sides[0]
        test = parse_side(file, None if channel is None else "AB"[channel])
        return row._replace(model=row.enrolment.file, sides=(test,), enrolment=None)

    def folder_rows(self, folder: str) -> Iterator[tuple[int, Row]]:
        """SRE01 has no list: `male/4321.sph` is model 4321."""
        for number, path in enumerate(list_audio(folder), 1):
            side = parse_side(path)
            self.data.recordings[side.id] = Source(path)
            yield number, Row(strip_extension(side.id), (side,), _sex_in_path(path))

    def enrol(self) -> None:
        for path, number, row in self.rows(self.lists.trn, "trn"):
            if row.model in self.data.models and not row.continues:
                self.problems.add("a duplicate", f"{path}:{number}: duplicate model {row.model!r}")
            else:
                self.add_enrolment(f"{path}:{number}", row)
            if row.speaker:
                self.speakers.add_model(f"{path}:{number}", row.model, row.speaker)
        self.enrolled = set(self.data.models)

    def add_enrolment(self, where: str, row: Row) -> None:
        utterances = self.data.models.setdefault(row.model, [])
        for side in row.sides:
            if side.id in utterances:
                self.problems.add("a duplicate", f"{where}: duplicate {side.id!r} in model {row.model!r}")
            else:
                utterances.append(side.id)

    def read_keys(self) -> TrialLines:
        key = TrialLines()
        for path, number, row in self.rows(self.lists.key, "key"):
            if row.sides and (row.target is not None or not row.scored):
                key.add(row)
            elif row.speaker is None:
                self.problems.add("no label", f"{path}:{number}: expected a label or a speaker, found neither")
            else:
                self.speakers.add_model(f"{path}:{number}", row.model, row.speaker)
                if row.sides and not self.lists.trn and not is_unscored(row.speaker):
                    self.add_enrolment(f"{path}:{number}", row)
        return key

    def read_segment_keys(self) -> None:
        for path in self.lists.segment_key:
            with self.problems.collecting(path):
                for number, row in read_rows(path, "seg", self.problems, self.test_first):
                    self.speakers.add_segment(f"{path}:{number}", row.model, row.speaker or "")
        self.speakers.name_models_by_enrolment()

    def sexes_from_paths(self) -> None:
        """A line's own word comes first, then the name of an enrolment list, then those of the other lists."""
        for (model, _), sexes in self.path_sexes.items():
            if model not in self.data.sexes and len(sexes) > 1:
                fault = f"the model {model!r} is in lists named both male and female: give its sex in a column"
                self.problems.add("two sexes", f"{self.data.name}: {fault}")
            self.data.sexes.setdefault(model, min(sexes))

    def finish_trials(self, lines: TrialLines, where: str) -> Trials:
        trials = lines.builder.finish()
        self.problems.add_ids(where, [trials.name(row) for row in trials.repeated()], "duplicate trial(s)")
        return trials

    def join_trials(self, key: TrialLines) -> None:
        listed = TrialLines()
        for _, _, row in self.rows(self.lists.ndx, "ndx"):
            listed.add(row)
        self.read_segment_keys()
        if not listed.labels and not key.labels:
            return
        source = key if key.labels else listed
        trials = self.finish_trials(source, ", ".join(self.lists.key if key.labels else self.lists.ndx))
        rows = np.arange(len(trials))
        if listed.labels and key.labels:
            key_trials, trials = trials, self.finish_trials(listed, ", ".join(self.lists.ndx))
            rows = rows_in_key(key_trials, trials)
            self.check_labels_agree(trials, np.frombuffer(listed.labels, np.int8), key.labels_at(rows))
            self.check_same_trials(trials, rows, key_trials, np.frombuffer(key.labels, np.int8))
        labels = source.labels_at(rows)
        if self.lists.segment_key and labels.max() == UNLABELLED:
            labels = self.speakers.labels(trials)
        kept = (labels != NOT_SCORED) & ~self.speakers.of_unscored_model(trials)
        if dropped := [trials.name(row) for row in np.flatnonzero(~kept & (rows >= 0))]:
            log.warning("left out %d trials that the keys mark as not scored: %s", len(dropped), ", ".join(dropped))
        labels = labels[kept]
        if not len(labels) or labels.min() < 0 <= labels.max():
            self.problems.add("no label", f"{self.data.name}: expected trials, all or none of them with a label")
            return
        self.data.trials, self.data.conditions = trials.subset(kept), source.conditions(rows[kept])
        if listed.labels and key.labels:
            self.data.conditions = listed.conditions(np.flatnonzero(kept)) | self.data.conditions
        self.data.targets = labels > 0 if labels[0] >= 0 else None

    def check_labels_agree(self, trials: Trials, own: np.ndarray, keyed: np.ndarray) -> None:
        disputed = np.flatnonzero((own >= 0) & (keyed >= 0) & (own != keyed))
        self.problems.add_ids(self.lists.ndx[0], list(map(trials.name, disputed)), "label(s) unlike the key's")

    def check_same_trials(self, trials: Trials, rows: np.ndarray, key: Trials, key_labels: np.ndarray) -> None:
        """`rows` says where each listed trial is in the key, or -1."""
        absent = [trials.name(row) for row in np.flatnonzero((rows < 0) & ~self.speakers.of_unscored_model(trials))]
        self.problems.add_ids(self.lists.ndx[0], absent, "trial(s) not in the key", [key.name(0)])
        unlisted = key_labels >= 0
        unlisted[rows[rows >= 0]] = False
        # One key may serve the lists of several tasks or sexes. More trials of a listed model mean a cut list.
        listed_model = (positions(key.models, trials.models) >= 0)[key.model_index]
        lost = [key.name(row) for row in np.flatnonzero(unlisted & listed_model)]
        self.problems.add_ids(self.lists.key[0], lost, "trial(s) of listed models not in the trial list")
        if others := key.subset(unlisted & ~listed_model).models:
            log.warning("the key also has %d models that the trial list does not try: %s", len(others), some(others))

    def find_audio(self, audio: AudioIndex) -> None:
        data = self.data
        used = dict.fromkeys(utterance for utterances in data.models.values() for utterance in utterances)
        for name in {**used, **dict.fromkeys(data.trials.tests if data.trials else ())}:
            spellings = self.spellings[name]
            # A key's bare `x` does not compete with a list's `x.sph`, nor that with `dir/x.sph`.
            sides = [side for side in spellings if "/" in side.file]
            sides = sides or [side for side in spellings if is_audio(side.file)] or [*spellings][:1]
            with self.problems.collecting("missing or unreadable audio", spellings[sides[0]]):
                known = data.recordings.get(name)
                first, *others = (known if known and known.path == s.file else _locate(audio, s) for s in sides)
                if different := [other.path for other in others if not os.path.samefile(other.path, first.path)]:
                    raise InputError(f"two different files have the id {name!r}: {first.path} and {different[0]}")
                mono = (
                    first.channel == 0 and not first.path.lower().endswith(".sph") and probe(first.path).channels == 1
                )
                data.recordings[name] = Source(first.path) if mono else first


def _locate(audio: AudioIndex, side: Side) -> Source:
    if side.or_file and audio.has(side.or_file):
        if audio.has(side.file):
            raise InputError(
                f"{side.or_file!r} may be that file, or a side of {side.file!r}: add its extension, or write :A or :B"
            )
        return Source(audio.find(side.or_file, side.whole_path))
    return Source(audio.find(side.file, side.whole_path), side.channel)


def import_lists(name: str, audio: AudioIndex | None, lists: Lists, problems: Problems) -> DataSet:
    importer = _Importer(name, lists, problems)
    data = importer.data
    importer.enrol()
    importer.join_trials(importer.read_keys())
    if audio:
        importer.find_audio(audio)
    if data.speakers and not lists.segment_key:
        unknown = sorted(data.models.keys() - data.speakers.keys() - importer.speakers.unscored_models)
        problems.add_ids(name, unknown, "model(s) not in the model key", data.speakers)
    importer.sexes_from_paths()
    wanted = {*data.models, *(data.trials.models if data.trials else ())}
    data.sexes = {model: sex for model, sex in data.sexes.items() if model in wanted}
    data.speakers = {model: speaker for model, speaker in data.speakers.items() if model in wanted}
    return data
