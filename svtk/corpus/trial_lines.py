"""The lines of trial lists and keys, held as arrays, and the matching of the one to the other."""

import logging
from array import array
from collections import defaultdict
from dataclasses import replace

import numpy as np

from svtk.corpus.rows import YES_NO, Row
from svtk.corpus.sides import split_id
from svtk.io.trials import ConditionsBuilder, TrialsBuilder
from svtk.trials import Trials

NOT_SCORED, UNLABELLED = -2, -1  # labels, beside 0 for a nontarget and 1 for a target
MAX_VALUES = 20  # a column with more, such as one for each speaker or call, is an id and not a condition
log = logging.getLogger(__name__)


class TrialLines:
    """The trials of several files, with each one's label and conditions."""

    def __init__(self) -> None:
        self.builder, self._conditions = TrialsBuilder(), ConditionsBuilder()
        self.labels = array("b")

    def add(self, row: Row) -> None:
        self.builder.add(row.model, row.sides[0].id)
        self.labels.append(NOT_SCORED if not row.scored else UNLABELLED if row.target is None else row.target)
        self._conditions.add(row.conditions)

    def labels_at(self, rows: np.ndarray) -> np.ndarray:
        """A row of -1 is not scored."""
        return np.where(rows < 0, NOT_SCORED, np.frombuffer(self.labels, np.int8)[rows])

    def conditions(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        columns = defaultdict(list)
        for name in self._conditions.names():
            columns[name.partition("=")[0]].append(name)
        names = sorted(name for column in columns.values() if len(column) <= MAX_VALUES for name in column)
        if ids := [name for name, column in columns.items() if len(column) > MAX_VALUES]:
            log.warning("these columns have over %d values, and so give no conditions: %s", MAX_VALUES, ", ".join(ids))
        masks = self._conditions.masks(names, rows)
        for name in names:  # a flag's Y may be yes on other lines
            flag, _, value = name.partition("=")
            if flag in masks and value.lower() in YES_NO:
                masks[flag] |= masks.pop(name) & YES_NO[value.lower()]
        return masks


def rows_in_key(key: Trials, trials: Trials) -> np.ndarray:
    """Where each trial is in the key, or -1. A key that gives no side fits a model tried on only one of the two."""
    rows = key.find(trials)
    if (rows < 0).any():
        bare = key.find(replace(trials, tests=[split_id(test)[0] for test in trials.tests]))
        alone = np.bincount(bare + 1, minlength=len(key) + 1)[bare + 1] == 1
        rows = np.where((rows < 0) & alone, bare, rows)
    return rows
