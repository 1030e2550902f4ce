"""Who speaks in each model and segment, and the labels that follow from it."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np

from svtk.corpus.dataset import DataSet
from svtk.corpus.lists.speaker_lists import is_unscored
from svtk.corpus.problems import Problems
from svtk.corpus.sides import split_id
from svtk.io.trials import NOT_SCORED
from svtk.trials import Trials


def _by_recording(utterances: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for utterance in utterances:
        groups[split_id(utterance)[0]].append(utterance)
    return groups


class SpeakerKeys:
    """Fills in a set's `speakers` and `owners`. NOT_SCORED is nobody, and is kept apart."""

    def __init__(self, data: DataSet, problems: Problems) -> None:
        self.data, self.problems = data, problems
        self.unscored_models: set[str] = set()
        self.unscored_segments: set[str] = set()

    def add_model(self, where: str, model: str, speaker: str) -> None:
        """Record a model's speaker. `where` is the file and line, for messages."""
        if is_unscored(speaker):
            self.unscored_models.add(model)
        elif self.data.speakers.setdefault(model, speaker) != speaker:
            self.problems.add("a duplicate", f"{where}: the model {model!r} has two speakers")

    def add_segment(self, where: str, segment: str, speaker: str) -> None:
        """Record a segment's speaker."""
        if is_unscored(speaker):
            self.unscored_segments.add(segment)
        elif self.data.owners.setdefault(segment, speaker) != speaker:
            self.problems.add("a duplicate", f"{where}: the segment {segment!r} has two speakers")

    def add_targets(self, where: str, segments_of_model: dict[str, list[str]]) -> None:
        """SRE05's key lists each model's target segments. Models that share one are one speaker.

        That speaker is named by a model key if there is one, and otherwise after the first of its models.
        """
        models_of_segment = defaultdict(list)
        for model, segments in segments_of_model.items():
            for segment in segments:
                models_of_segment[segment].append(model)
        done = set()
        for first in sorted(segments_of_model, key=lambda model: (model not in self.data.speakers, model)):
            speaker, waiting = self.data.speaker_of(first), [first]
            while waiting:
                if (model := waiting.pop()) not in done:
                    done.add(model)
                    self.add_model(where, model, speaker)
                    for segment in segments_of_model[model]:
                        self.add_segment(where, segment, speaker)
                        waiting += models_of_segment.pop(segment, [])

    def match_sides(self, utterances: Iterable[str]) -> None:
        """Match `x` and `x_A` where only the key, or only the lists, give a side, and neither has the other side."""
        keyed = _by_recording([*self.data.owners, *self.unscored_segments])
        for recording, listed in _by_recording(dict.fromkeys(utterances)).items():
            segments = keyed.get(recording, [])
            if len(listed) == len(segments) == 1 and recording in (listed[0], segments[0]):
                if segments[0] in self.unscored_segments:
                    self.unscored_segments.add(listed[0])
                else:
                    self.data.owners[listed[0]] = self.data.owners[segments[0]]

    def name_models_by_enrolment(self) -> None:
        """Give each model the speaker of its segments, where the segment key has them all."""
        for model, utterances in self.data.models.items():
            speakers = {self.data.owners.get(utterance, "") for utterance in utterances}
            speaker = speakers.pop() if len(speakers) == 1 else ""
            if speaker and (named := self.data.speakers.setdefault(model, speaker)) != speaker:
                fault = f"the model {model!r} is the speaker {named!r}, but its segments are {speaker!r}"
                self.problems.add("two speakers", f"{self.data.name}: the keys disagree: {fault}")

    def labels(self, trials: Trials) -> np.ndarray:
        """(N,) labels for trials that have none, as in SRE04 and SRE05: a target is one whose two speakers agree."""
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
        models, tests = codes[0][trials.model_index], codes[1][trials.test_index]
        return np.where((models < 0) | (tests < 0), np.int8(NOT_SCORED), (models == tests).astype(np.int8))

    def of_unscored_model(self, trials: Trials) -> np.ndarray:
        """(N,) mask of the trials whose model's speaker is NOT_SCORED."""
        return np.array([model in self.unscored_models for model in trials.models])[trials.model_index]
