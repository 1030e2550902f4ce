"""Who speaks in each model and segment, and the labels that follow from it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from itertools import count

import numpy as np

from svtk.corpus.dataset import DataSet
from svtk.corpus.problems import Problems
from svtk.corpus.rows import is_unscored
from svtk.corpus.trial_lines import NOT_SCORED
from svtk.trials import Trials

_MISSING = re.compile(r"nan|n/?a|null|none|#n/a|#.+[!?]", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(\.0+)?|\d\.\d+[eE]\+?\d\d?")


class SpeakerKeys:
    """Fills in a set's `speakers` and `owners`. NOT_SCORED is nobody, and is kept apart."""

    def __init__(self, data: DataSet, problems: Problems) -> None:
        self.data, self.problems = data, problems
        self.unscored_models: set[str] = set()
        self.unscored_segments: set[str] = set()

    def add_model(self, where: str, model: str, speaker: str) -> None:
        if is_unscored(speaker):
            self.unscored_models.add(model)
        elif self.data.speakers.setdefault(model, speaker) != speaker:
            self.problems.add("a duplicate", f"{where}: the model {model!r} has two speakers")

    def add_segment(self, where: str, segment: str, speaker: str) -> None:
        if is_unscored(speaker):
            self.unscored_segments.add(segment)
        elif self.data.owners.setdefault(segment, speaker) != speaker:
            self.problems.add("a duplicate", f"{where}: the segment {segment!r} has two speakers")

    def name_models_by_enrolment(self) -> None:
        for model, utterances in self.data.models.items():
            speakers = {self.data.owners.get(utterance, "") for utterance in utterances}
            speaker = speakers.pop() if len(speakers) == 1 else ""
            if speaker and (named := self.data.speakers.setdefault(model, speaker)) != speaker:
                fault = f"the model {model!r} is the speaker {named!r}, but its segments are {speaker!r}"
                self.problems.add("two speakers", f"{self.data.name}: the keys disagree: {fault}")

    def _check_spellings(self, speakers: Iterable[str]) -> None:
        """What a spreadsheet does to a column of numbers would turn targets into nontargets."""
        spellings = defaultdict(list)
        for speaker in sorted(speakers):
            if _MISSING.fullmatch(speaker):
                fault = f"expected a speaker or NOT_SCORED, found the missing value {speaker!r}"
                self.problems.add("no speaker", f"{self.data.name}: the keys: {fault}")
            elif _NUMBER.fullmatch(speaker):
                spellings[Decimal(speaker)].append(speaker)
        twice = [" = ".join(same) for same in spellings.values() if same[1:]]
        self.problems.add_ids(self.data.name, twice, "speaker number(s) spelt in two ways in the keys")

    def labels(self, trials: Trials) -> np.ndarray:
        """SRE04 and SRE05 have no labels: a trial is a target when the two speakers agree."""
        enrolled_on_nobody = {
            model
            for model, utterances in self.data.models.items()
            if model not in self.data.speakers and not self.unscored_segments.isdisjoint(utterances)
        }
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        codes = []
        for names, speaker_of, unscored in (
            (trials.models, self.data.speakers, self.unscored_models | enrolled_on_nobody),
            (trials.tests, self.data.owners, self.unscored_segments),
        ):
            unknown = [name for name in names if name not in speaker_of and name not in unscored]
            self.problems.add_ids(self.data.name, unknown, "id(s) with no speaker in the keys", speaker_of)
            codes.append(np.array([-1 if n in unscored else numbers[speaker_of.get(n, "")] for n in names], np.int32))
        self._check_spellings(numbers)
        models, tests = codes[0][trials.model_index], codes[1][trials.test_index]
        return np.where((models < 0) | (tests < 0), np.int8(NOT_SCORED), (models == tests).astype(np.int8))

    def of_unscored_model(self, trials: Trials) -> np.ndarray:
        return np.array([model in self.unscored_models for model in trials.models])[trials.model_index]
