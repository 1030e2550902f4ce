"""A model or a test as one NumPy record: all that scoring needs of it, in a size that its audio does not change."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from svtk.system.protocols import QUALITIES
from svtk.system.recordings import Recording

if TYPE_CHECKING:
    from svtk.system.system import System


def record_type(system: "System") -> np.dtype:
    """The seconds, band and channel; each analyser's fit; and each branch's cohort statistics, channel and row."""
    fields = [("seconds", ()), ("wide", ()), ("channel", (system.measures,))]
    shapes: list[tuple[str, tuple[int, ...]]]
    shapes = [("fit", (len(system.analysers), QUALITIES)), ("cohort", (len(system.branches), 2))]
    shapes += [(f"channel{number}", (branch.channel_size,)) for number, branch in system.channel_branches.items()]
    rows = [(f"branch{number}", (branch.size,)) for number, branch in enumerate(system.branches)]
    return np.dtype([(name, "<f4", shape) for name, shape in [*fields, *shapes, *rows]])


def make_records(system: "System", groups: Sequence[Sequence[Recording]], enrolled: bool) -> np.ndarray:
    """(K,) records, from K speakers' recordings if `enrolled`, or else from K groups of one test each."""
    sides = np.zeros(len(groups), system.side_type)
    for side, group in zip(sides, groups, strict=True):
        seconds = np.array([recording.seconds for recording in group])
        side["seconds"], side["wide"] = seconds.sum(), all(recording.wide for recording in group)
        side["channel"] = seconds @ [recording.channel[: system.measures] for recording in group] / seconds.sum()
    for place, analyser in enumerate(system.analysers):
        rows = [row for row, group in enumerate(groups) if all(each.summaries[place].size for each in group)]
        summaries = [[recording.summaries[place] for recording in groups[row]] for row in rows]
        for row, own in zip(rows, summaries, strict=True):
            sides["fit"][row, place] = analyser.qualities(own)
        for number, (branch, cohort) in enumerate(zip(system.branches, system.cohorts, strict=True)):
            if rows and branch.analyser is analyser:
                vectors = branch.enroll(summaries) if enrolled else branch.prepare([own[0] for own in summaries])
                sides[f"branch{number}"][rows] = vectors
                if number in system.channel_branches:
                    sides[f"channel{number}"][rows] = system.channel_branches[number].channel(summaries)
                sides["cohort"][rows, number] = cohort.statistics(branch, vectors, enrolled) if cohort else (0, 1)
    return sides
