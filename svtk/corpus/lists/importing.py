"""Turning one set's enrolment lists, trial lists and keys, with the audio, into a data set."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from svtk.audio.source import Source
from svtk.corpus.audio_index import AudioIndex, list_audio
from svtk.corpus.dataset import DataSet
from svtk.corpus.lists.finding import Lists
from svtk.corpus.lists.joining import Listed, join_trials
from svtk.corpus.lists.locating import locate_recordings
from svtk.corpus.lists.speaker_lists import Row, first_line, is_model_key, is_unscored, read_rows
from svtk.corpus.lists.speakers import SpeakerKeys
from svtk.corpus.problems import Problems
from svtk.corpus.sides import CallSide, parse_side
from svtk.errors import InputError, located, some
from svtk.io.columns import LABELS, SEXES, Layout, separator_of, speaker_header, split
from svtk.io.ids import is_file, strip_extension
from svtk.io.listing import Column, ListFile, Listing, combine, open_list, recode
from svtk.io.trials import MOST_VALUES, conditions_of, labels_of, metadata_of
from svtk.trials import Trials

log = logging.getLogger(__name__)


def _sex_in_path(path: str) -> str | None:
    """SRE05, 06 and 08 give the sex only there. Folders far above the list say nothing about it."""
    words = re.split(r"[^a-z]+", " ".join(os.path.abspath(path).lower().split("/")[-2:]))
    found = {SEXES[word] for word in words if word in ("male", "female")}
    return found.pop() if len(found) == 1 else None


def _first_lines(listing: Listing, role: str) -> list[str]:
    """The `file:line` where each of a column's values first stands. Their codes rise in that order."""
    highest = np.maximum.accumulate(listing.columns[role].codes)
    return [listing.where(row) for row in np.searchsorted(highest, range(len(listing.columns[role].values))).tolist()]


class _Importer:
    def __init__(self, name: str, lists: Lists, problems: Problems) -> None:
        self.data = DataSet(name)
        self.lists, self.problems = lists, problems
        self.spellings: defaultdict[str, dict[CallSide, str]] = defaultdict(dict)  # id -> spelling -> where first seen
        self.path_sexes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)  # (model, kind of list) -> sexes
        self.enrolled: set[str] = set()  # the models of the enrolment lists
        self.speakers = SpeakerKeys(self.data, problems)
        self.sex_in_path = cache(_sex_in_path)

    def _report(self, path: str, fault: str) -> None:
        self.problems.add(f"a bad line in {path}", fault)

    def _rows(self, paths: Sequence[str], kind: str) -> Iterator[tuple[str, str, Row]]:
        """(path, `path:line`, row) over all the enrolment lists or segment keys."""
        for path in paths:
            with self.problems.collecting(path):
                if kind == "trn" and os.path.isdir(path):
                    yield from self._folder_rows(path)
                    continue
                with open_list(path) as file:
                    yield from ((path, *each) for each in read_rows(file, kind, partial(self._report, path)))

    def _folder_rows(self, folder: str) -> Iterator[tuple[str, str, Row]]:
        """SRE01 has no list: `male/4321.sph` is model 4321."""
        if not (paths := list_audio(folder)):
            raise InputError(f"{folder}: expected a recording for each model, found none")
        for path in paths:
            side = parse_side(path)
            self.data.recordings[side.id] = Source(path)
            yield folder, path, Row(strip_extension(side.id), (side,), _sex_in_path(path))

    def _note(self, path: str, where: str, kind: str, row: Row) -> None:
        """Keep what any row says on the side: its model's sex, and how it spells its recordings."""
        if row.sex and self.data.sexes.setdefault(row.model, row.sex) != row.sex:
            self.problems.add("two sexes", f"{where}: the model {row.model!r} is both m and f")
        if sex := self.sex_in_path(path):
            self.path_sexes[row.model, kind].add(sex)
        for side in row.sides:
            self.spellings[side.id].setdefault(side, where)

    def _add_enrolment(self, where: str, row: Row) -> None:
        utterances = self.data.models.setdefault(row.model, [])
        for side in row.sides:
            if side.id in utterances:
                self.problems.add("a duplicate", f"{where}: duplicate {side.id!r} in model {row.model!r}")
            else:
                utterances.append(side.id)

    def _enrol_speakers(self, rows: Iterable[tuple[str, str, Row]]) -> None:
        """A list of segments and speakers, with no models, is a training set: each speaker is a model."""
        sexes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for path, where, row in rows:
            if row.sides and not is_unscored(row.model):
                self._note(path, where, "trn", row._replace(sex=None))
                self._add_enrolment(where, row)
                if row.sex:
                    sexes[row.model][row.sex] += 1
        self.data.sexes |= {speaker: counts.most_common(1)[0][0] for speaker, counts in sexes.items()}
        if both := [speaker for speaker, counts in sexes.items() if len(counts) > 1]:  # the CTS superset has some
            log.warning("%d speakers are both m and f, and get the sex of most segments: %s", len(both), some(both))

    def read_enrolments(self) -> None:
        """Fill in the models."""
        by_speaker = []
        for path, where, row in self._rows(self.lists.trn, "trn"):
            if row.model == row.speaker and row.continues:
                by_speaker.append((path, where, row))
            elif row.model in self.data.models and not row.continues:
                self.problems.add("a duplicate", f"{where}: duplicate model {row.model!r}")
            else:
                self._note(path, where, "trn", row)
                self._add_enrolment(where, row)
            if row.speaker:
                self.speakers.add_model(where, row.model, row.speaker)
        self._enrol_speakers(by_speaker)
        self.enrolled = set(self.data.models)

    def _trial_layout(self, file: ListFile) -> Layout:
        """SRE01 and ALIZE give a test and then its models, which only the enrolments tell from a model and a test."""
        if (header := speaker_header(file.sample)) and "test" not in header.columns:
            raise InputError(f"{file.name}: expected a segment column, found a model key's header")
        layout, cells = file.layout("trials"), split(line := first_line(file))
        named = any(cell.lower() in LABELS for cell in cells) or sum(map(is_file, cells)) > 1
        if layout.header or named or len(cells) < 2 or {"sex", "side"}.intersection(layout.columns):
            return layout
        first, second = (cell in self.data.models for cell in cells[:2])
        if self.lists.order:
            test_first = self.lists.order == "test-first" and layout.columns[0] != "label"
        elif len(cells) == 2 and first == second and (first or not self.data.models):
            raise InputError(f"{file.name}: fits both `model test` and `test model`: give --trial-order")
        else:
            test_first = not first and layout.columns[0] != "label" and (second or not layout.fitting([cells]))
        return Layout(("test", "model"), separator_of(line), rest=True) if test_first else layout

    def _model_ids(self, listing: Listing, kind: str) -> tuple[list[list[str]], list[bool]]:
        """For each distinct model cell: its ids, and whether it is a recording, as in VoxCeleb's pairs.

        A model's id may look like a recording's path, and its enrolment list then says what it is.
        """
        layout, ids, recordings = listing.layout, [], []
        may_be_pairs = not layout.rest and listing.columns.keys().isdisjoint(("side", "sex"))
        label_first = layout.columns[0] == "label" and not layout.header
        for cell, where in zip(listing.columns["model"].values, _first_lines(listing, "model"), strict=True):
            recordings.append(
                may_be_pairs and cell not in self.enrolled and (label_first or is_file(cell) or "/" in cell)
            )
            with located(where):  # ids of pairs keep their folders, since base names repeat
                sides = (parse_side(cell, whole_path=True),) if recordings[-1] else ()
            ids.append([side.id for side in sides] or (cell.split() if layout.rest else [cell.replace(" ", "_")]))
            for model in ids[-1]:
                self._note(listing.name, where, kind, Row(model, sides))
                if sides:
                    self.data.models.setdefault(model, [model])
        return ids, recordings

    def _test_ids(self, listing: Listing, paired: list[bool]) -> Column:
        """`paired` says for each distinct model cell whether it is a recording."""
        tests, models = listing.columns["test"], listing.columns["model"]
        sides = listing.columns.get("side", Column([""], np.zeros(listing.rows, np.int8)))
        found, codes = combine(tests, sides, Column(["", "paired"], np.array(paired, np.int8)[models.codes]))
        lines, ids = dict(zip(tests.values, _first_lines(listing, "test"), strict=True)), []
        sre06 = listing.layout.columns[:2] == ("test", "-") and not listing.layout.header  # its sides are `_a` and `_b`
        for cell, side, whole_path in found:
            with located(lines[cell]):
                test = parse_side(re.sub("_([ab])$", r":\1", cell) if sre06 else cell, side or None, bool(whole_path))
            self.spellings[test.id].setdefault(test, lines[cell])
            ids.append(test.id)
        return recode(ids, codes)

    def _listed(self, listing: Listing, kind: str) -> Listed:
        """A listing under svtk's ids. What it says of sexes and spellings is noted on the way."""
        if not listing.rows:
            raise InputError(f"{listing.name}: expected at least one usable line, found none")
        labels, metadata, cells = labels_of(listing), metadata_of(listing), listing.columns["model"]
        ids, paired = self._model_ids(listing, kind)
        tests = self._test_ids(listing, paired)
        if sexes := metadata.pop("gender", None) or metadata.pop("sex", None):
            found, codes = combine(cells, sexes)
            model_of = {cell: own[0] for cell, own in zip(cells.values, ids, strict=True)}
            for row, (cell, sex) in sorted(zip(np.unique(codes, return_index=True)[1], found, strict=True)):
                self._note(listing.name, listing.where(row), kind, Row(model_of[cell], sex=SEXES.get(sex.lower())))
        if many := sorted(name for name, column in metadata.items() if len(column.values) > MOST_VALUES):
            log.warning(
                "these columns have over %d values, and so give no conditions: %s", MOST_VALUES, ", ".join(many)
            )
        # A row of several models stands for a trial with each. Only a layout with no labels or metadata has any.
        sizes = np.array([len(own) for own in ids])
        rows = np.repeat(np.arange(listing.rows), counts := sizes[cells.codes])
        places = (sizes.cumsum()[cells.codes] - counts.cumsum())[rows] + np.arange(len(rows))
        models = recode([model for own in ids for model in own], places)
        trials = Trials(models.values, tests.values, models.codes, tests.codes[rows])
        return Listed(trials, labels[rows], conditions_of(metadata))

    def read_trials(self, paths: Sequence[str], kind: str) -> list[Listed]:
        """The trials of each `ndx` or `key` file. A model key gives none, and is recorded on the way."""
        found = []
        for path in paths:
            with self.problems.collecting(path), open_list(path) as file:
                report = partial(self._report, path)
                if kind == "ndx" or not is_model_key(file):
                    listing = Listing(path, self._trial_layout(file) if kind == "ndx" else file.layout("key"))
                    found.append(self._listed(file.read(listing, metadata=True, blank=" ", report=report), kind))
                    continue
                for where, row in read_rows(file, kind, report):
                    assert row.speaker
                    self._note(path, where, kind, row)
                    self.speakers.add_model(where, row.model, row.speaker)
                    if row.sides and not self.lists.trn and not is_unscored(row.speaker):
                        self._add_enrolment(where, row)
        return found

    def read_segment_keys(self) -> None:
        """Fill in the speakers of segments, and of the models that are enrolled on them."""
        rows = list(self._rows(self.lists.segment_key, "seg"))
        targets: defaultdict[str, list[str]] = defaultdict(list)
        for _, where, row in rows:
            if row.speaker is None:
                targets[row.model] += [side.id for side in row.sides]
            else:
                self.speakers.add_segment(where, row.sides[0].id, row.speaker)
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
