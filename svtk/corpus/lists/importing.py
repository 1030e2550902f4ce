"""Turning one set's enrolment lists, trial lists and keys, with the audio, into a data set."""

import io
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial

from svtk.audio.source import Source
from svtk.corpus.audio_index import AudioIndex, list_audio, strip_extension
from svtk.corpus.dataset import SEXES, DataSet
from svtk.corpus.lists.joining import join_trials
from svtk.corpus.lists.locating import locate_recordings
from svtk.corpus.lists.reader import ListReader
from svtk.corpus.lists.rows import Lists, Row, is_unscored
from svtk.corpus.lists.speakers import SpeakerKeys
from svtk.corpus.lists.trial_lines import TrialLines
from svtk.corpus.problems import Problems
from svtk.corpus.sides import CallSide, parse_side
from svtk.errors import InputError, some
from svtk.io.files import open_input
from svtk.io.text import checked_line, decompressed, read_lines

log = logging.getLogger(__name__)


def _sex_in_path(path: str) -> str | None:
    """SRE05, 06 and 08 give the sex only there. Folders far above the list say nothing about it."""
    words = re.split(r"[^a-z]+", " ".join(os.path.abspath(path).lower().split("/")[-2:]))
    found = {SEXES[word] for word in words if word in ("male", "female")}
    return found.pop() if len(found) == 1 else None


class _Importer:
    def __init__(self, name: str, lists: Lists, problems: Problems) -> None:
        self.data = DataSet(name)
        self.lists, self.problems = lists, problems
        self.spellings: defaultdict[str, dict[CallSide, str]] = defaultdict(dict)  # id -> spelling -> where first seen
        self.path_sexes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)  # (model, kind of list) -> sexes
        self.enrolled: set[str] = set()  # the models of the enrolment lists
        self.speakers = SpeakerKeys(self.data, problems)
        self.sex_in_path = cache(_sex_in_path)

    def _test_first(self, cells: list[str]) -> bool:
        if self.lists.order:
            return self.lists.order == "test-first"
        first, second = (cell in self.data.models for cell in cells)
        if first == second and (first or not self.data.models):
            raise InputError("fits both `model test` and `test model`: give --trial-order")
        return second

    def _rows(self, paths: Sequence[str], kind: str) -> Iterator[tuple[str, int, Row]]:
        """(path, line number, row) over all the lists of a kind."""
        for path in paths:
            with self.problems.collecting(path):
                if kind == "trn" and os.path.isdir(path):
                    yield from self._folder_rows(path)
                    continue
                reader = ListReader(path, kind, self.problems, self._test_first)
                for number, line in read_lines(path):
                    yield from ((path, number, row) for row in reader.rows(number, line))
                reader.finish()

    def _folder_rows(self, folder: str) -> Iterator[tuple[str, int, Row]]:
        """SRE01 has no list: `male/4321.sph` is model 4321."""
        if not (paths := list_audio(folder)):
            raise InputError(f"{folder}: expected a recording for each model, found none")
        for number, path in enumerate(paths, 1):
            side = parse_side(path)
            self.data.recordings[side.id] = Source(path)
            yield folder, number, Row(strip_extension(side.id), (side,), _sex_in_path(path))

    def _note(self, path: str, number: int, kind: str, row: Row) -> None:
        """Keep what any row says on the side: its model's sex, and how it spells its recordings."""
        if row.sex and self.data.sexes.setdefault(row.model, row.sex) != row.sex:
            self.problems.add("two sexes", f"{path}:{number}: the model {row.model!r} is both m and f")
        if sex := self.sex_in_path(path):
            self.path_sexes[row.model, kind].add(sex)
        if row.enrolment and row.model not in self.data.models:
            self.data.models[row.model] = [row.enrolment.id]
        for side in (*row.sides, row.enrolment) if row.enrolment else row.sides:
            if side not in self.spellings[side.id]:
                self.spellings[side.id][side] = f"{path}:{number}"

    def _add_enrolment(self, where: str, row: Row) -> None:
        utterances = self.data.models.setdefault(row.model, [])
        for side in row.sides:
            if side.id in utterances:
                self.problems.add("a duplicate", f"{where}: duplicate {side.id!r} in model {row.model!r}")
            else:
                utterances.append(side.id)

    def _enrol_speakers(self, rows: list[tuple[str, int, Row]]) -> None:
        """A list of segments and speakers, with no models, is a training set: each speaker is a model."""
        sexes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for path, number, row in rows:
            if row.sides and not is_unscored(row.model):
                self._note(path, number, "trn", row._replace(sex=None))
                self._add_enrolment(f"{path}:{number}", row)
                if row.sex:
                    sexes[row.model][row.sex] += 1
        self.data.sexes |= {speaker: counts.most_common(1)[0][0] for speaker, counts in sexes.items()}
        if both := [speaker for speaker, counts in sexes.items() if len(counts) > 1]:  # the CTS superset has some
            log.warning("%d speakers are both m and f, and get the sex of most segments: %s", len(both), some(both))

    def read_enrolments(self) -> None:
        """Fill in the models."""
        by_speaker = []
        for path, number, row in self._rows(self.lists.trn, "trn"):
            if row.model == row.speaker and row.continues:
                by_speaker.append((path, number, row))
            elif row.model in self.data.models and not row.continues:
                self.problems.add("a duplicate", f"{path}:{number}: duplicate model {row.model!r}")
            else:
                self._note(path, number, "trn", row)
                self._add_enrolment(f"{path}:{number}", row)
            if row.speaker:
                self.speakers.add_model(f"{path}:{number}", row.model, row.speaker)
        self._enrol_speakers(by_speaker)
        self.enrolled = set(self.data.models)

    def _as_enrolled(self, row: Row) -> Row:
        """A model's id may look like a recording's path, and its enrolment list then says what it is."""
        if not (row.enrolment and row.enrolment.file in self.enrolled):
            return row
        _, file, channel, *_ = row.sides[0]
        test = parse_side(file, None if channel is None else "AB"[channel])
        return row._replace(model=row.enrolment.file, sides=(test,), enrolment=None)

    def _trials_of_line(self, reader: ListReader, number: int, line: str) -> list[Row]:
        """A line of a model key gives no trial, and is recorded on the way."""
        trials, line = [], checked_line(line, reader.path, number).strip()
        for row in map(self._as_enrolled, reader.rows(number, line) if line else ()):
            self._note(reader.path, number, reader.kind, row)
            if reader.kind == "ndx" or (row.sides and (row.target is not None or not row.scored)):
                trials.append(row)
            elif row.speaker is None:
                self.problems.add("no label", f"{reader.path}:{number}: expected a label or a speaker, found neither")
            else:
                self.speakers.add_model(f"{reader.path}:{number}", row.model, row.speaker)
                if row.sides and not self.lists.trn and not is_unscored(row.speaker):
                    self._add_enrolment(f"{reader.path}:{number}", row)
        return trials

    def read_trials(self, paths: Sequence[str], kind: str) -> TrialLines:
        """The trials of all the `ndx` or `key` files."""
        lines = TrialLines()
        for path in paths:
            with self.problems.collecting(path), open_input(path) as raw, decompressed(raw, path) as content:
                reader = ListReader(path, kind, self.problems, self._test_first)
                # Not read_lines: checking and stripping every line would cost more than all the rest.
                file = io.TextIOWrapper(content, encoding="utf-8", errors="surrogateescape")
                try:
                    lines.read(file, partial(self._trials_of_line, reader))
                finally:
                    file.detach()
                reader.finish()
        return lines

    def read_segment_keys(self) -> None:
        """Fill in the speakers of segments, and of the models that are enrolled on them."""
        rows = list(self._rows(self.lists.segment_key, "seg"))
        targets: defaultdict[str, list[str]] = defaultdict(list)
        for path, number, row in rows:
            if row.speaker is None:
                targets[row.model] += [side.id for side in row.sides]
            else:
                self.speakers.add_segment(f"{path}:{number}", row.sides[0].id, row.speaker)
        self.speakers.add_targets(", ".join(self.lists.segment_key), targets)
        if not (self.lists.trn or self.lists.ndx or self.lists.key):
            self._enrol_speakers(rows)
        self.speakers.match_sides(self.spellings)
        self.speakers.name_models_by_enrolment()

    def take_sexes_from_paths(self) -> None:
        """A line's own word comes first, then the name of an enrolment list, then those of the other lists."""
        for (model, _), sexes in self.path_sexes.items():
            if model not in self.data.sexes and len(sexes) > 1:
                fault = f"the model {model!r} is in lists named both male and female: give its sex in a column"
                self.problems.add("two sexes", f"{self.data.name}: {fault}")
            self.data.sexes.setdefault(model, min(sexes))


def import_lists(name: str, audio: AudioIndex | None, lists: Lists, problems: Problems) -> DataSet:
    """The set that these lists describe, with no recordings if there is no `audio`. Faults go to `problems`."""
    importer = _Importer(name, lists, problems)
    data = importer.data
    importer.read_enrolments()
    key = importer.read_trials(lists.key, "key")
    listed = importer.read_trials(lists.ndx, "ndx")
    importer.read_segment_keys()
    if listed or key:
        join_trials(data, lists, listed, key, importer.speakers, problems)
    if audio:
        locate_recordings(data, audio, importer.spellings, problems)
    if data.speakers and not lists.segment_key:
        unknown = sorted(data.models.keys() - data.speakers.keys() - importer.speakers.unscored_models)
        problems.add_ids(name, unknown, "model(s) not in the model key", data.speakers)
    importer.take_sexes_from_paths()
    wanted = {*data.models, *(data.trials.models if data.trials else ())}
    data.sexes = {model: sex for model, sex in data.sexes.items() if model in wanted}
    data.speakers = {model: speaker for model, speaker in data.speakers.items() if model in wanted}
    return data
