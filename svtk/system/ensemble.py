"""A system's branches and cohorts without its calibration: from analysed recordings to each branch's scores."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from svtk.backend.normalisation import normalise
from svtk.frontend import detector
from svtk.system.branches.cohort import Cohort
from svtk.system.protocols import QUALITIES, Analyser, Branch, KnowsChannels, ScoresPairs
from svtk.system.recordings import Recording

BLOCK = 256  # sides on each edge of one matrix of scores


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Branches that score the same trials. A model or a test is one NumPy record of `side_type` for all of them.

    With `two_bands`, analysers above the lowest rate take part only where both sides have sound above the telephone
    band.
    """

    branches: tuple[Branch, ...]
    cohorts: tuple[Cohort | None, ...]  # one for each branch
    _: KW_ONLY
    two_bands: bool = False
    measures: int = 4  # how many of the channel's measures a record keeps: those that the calibration was fitted on

    @cached_property
    def analysers(self) -> tuple[Analyser, ...]:
        """The branches' analysers, each once."""
        return tuple(dict.fromkeys(branch.analyser for branch in self.branches))

    @property
    def highest_rate(self) -> int:
        """The sample rate above which neither the speech detector nor any analyser uses more of the band."""
        return max(detector.RATE, *(analyser.rate for analyser in self.analysers))

    def used(self, wide: bool) -> list[int]:
        """The numbers of the branches that score a wide-band pair, or any other."""
        lowest = min(analyser.rate for analyser in self.analysers)
        every = wide or not self.two_bands
        return [number for number, branch in enumerate(self.branches) if every or branch.analyser.rate == lowest]

    @cached_property
    def channel_branches(self) -> dict[int, KnowsChannels]:
        """The branches that place a side among channels, by their numbers."""
        return {
            n: each for n, each in enumerate(self.branches) if isinstance(each, KnowsChannels) and each.channel_size
        }

    @cached_property
    def _pairwise_branches(self) -> dict[int, ScoresPairs]:
        return {number: each for number, each in enumerate(self.branches) if isinstance(each, ScoresPairs)}

    @cached_property
    def side_type(self) -> np.dtype:
        """The record of a model or a test: all that scoring needs of it, in a size that its audio does not change.

        It has the seconds, band and channel; each analyser's fit; and each branch's cohort statistics, channel and row.
        What belongs to the wide branches is zero in a narrow one.
        """
        fields = [("seconds", ()), ("wide", ()), ("channel", (self.measures,))]
        shapes: list[tuple[str, tuple[int, ...]]]
        shapes = [("fit", (len(self.analysers), QUALITIES)), ("cohort", (len(self.branches), 2))]
        shapes += [(f"channel{number}", (branch.channel_size,)) for number, branch in self.channel_branches.items()]
        rows = [(f"branch{number}", (branch.size,)) for number, branch in enumerate(self.branches)]
        return np.dtype([(name, "<f4", shape) for name, shape in [*fields, *shapes, *rows]])

    def models(self, speakers: Sequence[Sequence[Recording]]) -> np.ndarray:
        """(K,) records of `side_type`, from each speaker's recordings as they are. See `weighing.weigh`."""
        return self._records(speakers, enrolled=True)

    def tests(self, recordings: Sequence[Recording]) -> np.ndarray:
        """(L,) records of `side_type`."""
        return self._records([[recording] for recording in recordings], enrolled=False)

    def _records(self, groups: Sequence[Sequence[Recording]], enrolled: bool) -> np.ndarray:
        """(K,) records, from K speakers' recordings if `enrolled`, or else from K groups of one test each."""
        sides = np.zeros(len(groups), self.side_type)
        for side, group in zip(sides, groups, strict=True):
            seconds = np.array([recording.seconds for recording in group])
            side["seconds"], side["wide"] = seconds.sum(), all(recording.wide for recording in group)
            side["channel"] = seconds @ [recording.channel[: self.measures] for recording in group] / seconds.sum()
        for place, analyser in enumerate(self.analysers):
            rows = [row for row, group in enumerate(groups) if all(each.summaries[place].size for each in group)]
            summaries = [[recording.summaries[place] for recording in groups[row]] for row in rows]
            for row, own in zip(rows, summaries, strict=True):
                sides["fit"][row, place] = analyser.qualities(own)
            for number, (branch, cohort) in enumerate(zip(self.branches, self.cohorts, strict=True)):
                if rows and branch.analyser is analyser:
                    vectors = branch.enroll(summaries) if enrolled else branch.prepare([own[0] for own in summaries])
                    sides[f"branch{number}"][rows] = vectors
                    if number in self.channel_branches:
                        sides[f"channel{number}"][rows] = self.channel_branches[number].channel(summaries)
                    sides["cohort"][rows, number] = cohort.statistics(branch, vectors, enrolled) if cohort else (0, 1)
        return sides

    def branch_scores(
        self, numbers: Sequence[int], models: np.ndarray, tests: np.ndarray, pairs: tuple[np.ndarray, np.ndarray]
    ) -> np.ndarray:
        """(N, B) scores of B branches, after S-norm where one has a cohort. `pairs` is (N,) rows of models and tests.

        Only the fields `cohort` and `branchN` of the records are read.
        """
        scores = np.empty((len(numbers), len(pairs[0])))
        tiles = pairs[0] // BLOCK * np.int64(len(tests)) + pairs[1] // BLOCK
        order = np.argsort(tiles, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else ():
            (left, i), (right, j) = (np.unique(index[rows], return_inverse=True) for index in pairs)
            for own, number in zip(scores, numbers, strict=True):
                branch, tile = self.branches[number], (models[f"branch{number}"][left], tests[f"branch{number}"][right])
                pairwise = self._pairwise_branches.get(number)
                own[rows] = pairwise.score_pairs(*tile, (i, j)) if pairwise else branch.score(*tile)[i, j]
        for own, number in zip(scores, numbers, strict=True):
            if self.cohorts[number]:
                own[:] = normalise(own, [models["cohort"][pairs[0], number], tests["cohort"][pairs[1], number]])
        return scores.T
