"""The lines of trial lists and keys, held as arrays, and the matching of the one to the other."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count

import numpy as np

from svtk.corpus.lists.rows import YES_NO, Row
from svtk.corpus.sides import split_id
from svtk.trials import Trials

NOT_SCORED, UNLABELLED = -2, -1  # labels, beside 0 for a nontarget and 1 for a target
MAX_VALUES = 20  # a column with more, such as one for each speaker or call, is an id and not a condition
log = logging.getLogger(__name__)


class TrialLines:
    """The trials of several files, with each one's label and conditions.

    A trial is a model and a tail, which is the rest of its line: a test, a label and conditions. Millions of lines
    have only thousands of distinct models and tails, so a trial is stored as two numbers.
    """

    def __init__(self) -> None:
        self._models: defaultdict[str, int] = defaultdict(count().__next__)
        self._tests: defaultdict[str, int] = defaultdict(count().__next__)
        self._combinations: defaultdict[tuple[str, ...], int] = defaultdict(count().__next__)
        self._model_of_trial, self._tail_of_trial = array("i"), array("i")
        self._test_of_tail, self._label_of_tail, self._combination_of_tail = array("i"), array("b"), array("i")

    def __len__(self) -> int:
        return len(self._model_of_trial)

    def read(self, lines: Iterable[str], parse: Callable[[int, str], list[Row]]) -> None:
        """Add the trials of a file's raw lines. Only one with a new model or tail goes to `parse(number, line)`."""
        # A tail means the same only after models of one kind; and a model's sex must be checked if it changes.
        tails_by_kind: defaultdict[tuple[str | None, bool], dict[str, int]] = defaultdict(dict)
        known: dict[str, tuple[int, dict[str, int]]] = {}
        add_model, add_tail, separator = self._model_of_trial.append, self._tail_of_trial.append, " "
        for number, line in enumerate(lines, 1):
            head, _, tail = line.partition(separator)
            if (model := known.get(head)) and (code := model[1].get(tail)) is not None:
                add_model(model[0])
                add_tail(code)
                continue
            rows = parse(number, line)
            for row in rows:
                add_model(self._models[row.model])
                add_tail(self._new_tail(row))
            if len(rows) == 1 and row.model_first:
                head = row.enrolment.file if row.enrolment else row.model
                if line.startswith(head) and line[len(head) : len(head) + 1] in (" ", "\t", ",", ";"):
                    separator, tails = line[len(head)], tails_by_kind[row.sex, row.enrolment is None]
                    tails[line[len(head) + 1 :]] = self._tail_of_trial[-1]
                    known[head] = self._model_of_trial[-1], tails

    def _new_tail(self, row: Row) -> int:
        self._test_of_tail.append(self._tests[row.sides[0].id])
        self._label_of_tail.append(NOT_SCORED if not row.scored else UNLABELLED if row.target is None else row.target)
        self._combination_of_tail.append(self._combinations[row.conditions])
        return len(self._test_of_tail) - 1

    def _of_each_trial(self, of_tail: array) -> np.ndarray:
        return np.asarray(of_tail)[np.asarray(self._tail_of_trial)]

    def trials(self) -> Trials:
        """The N trials, in the order of their lines."""
        indices = np.asarray(self._model_of_trial), self._of_each_trial(self._test_of_tail)
        return Trials(list(self._models), list(self._tests), *indices)

    def labels(self) -> np.ndarray:
        """(N,) int8: 1 for a target, 0 for a nontarget, UNLABELLED or NOT_SCORED."""
        return self._of_each_trial(self._label_of_tail)

    def labels_at(self, rows: np.ndarray) -> np.ndarray:
        """The labels of these rows, where a row of -1 is not scored."""
        return np.where(rows < 0, NOT_SCORED, self.labels()[rows])

    def conditions(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """For each condition, a mask over these rows."""
        columns = defaultdict(set)
        for combination in self._combinations:
            for name in combination:
                columns[name.partition("=")[0]].add(name)
        names = sorted(name for column in columns.values() if len(column) <= MAX_VALUES for name in column)
        if ids := sorted(name for name, column in columns.items() if len(column) > MAX_VALUES):
            log.warning("these columns have over %d values, and so give no conditions: %s", MAX_VALUES, ", ".join(ids))
        if not names:
            return {}
        of_trial = self._of_each_trial(self._combination_of_tail)[rows]
        masks = {name: np.array([name in each for each in self._combinations])[of_trial] for name in names}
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
