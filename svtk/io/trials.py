"""Trial lists (`model test [label]`) and score files (`model test score`)."""

import logging
from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count

import numpy as np

from svtk.errors import InputError, located
from svtk.io.score_record import System
from svtk.io.text import Report, parse_number, read_lines, refuse, write_lines
from svtk.trials import Trials

MAX_TRIALS = 500_000_000
LABELS = {"target": True, "tgt": True, "nontarget": False, "non-target": False, "imp": False, "impostor": False}
log = logging.getLogger(__name__)


class TrialsBuilder:
    def __init__(self) -> None:
        self._models: defaultdict[str, int] = defaultdict(count().__next__)
        self._tests: defaultdict[str, int] = defaultdict(count().__next__)
        self._model_index, self._test_index = array("i"), array("i")

    def add(self, model: str, test: str) -> None:
        self._model_index.append(self._models[model])
        self._test_index.append(self._tests[test])

    def finish(self) -> Trials:
        indices = np.frombuffer(self._model_index, np.int32), np.frombuffer(self._test_index, np.int32)
        return Trials(list(self._models), list(self._tests), *indices)


def parse_label(text: str) -> bool:
    try:
        return LABELS[text.lower()]
    except KeyError:
        raise InputError(f"expected the label target or nontarget, found {text[:40]!r}") from None


class ConditionsBuilder:
    """Each trial's conditions, in four bytes: trials are many, and their combinations few."""

    def __init__(self) -> None:
        self._combinations: defaultdict[tuple[str, ...], int] = defaultdict(count().__next__)
        self._index = array("i")

    def add(self, conditions: tuple[str, ...]) -> None:
        self._index.append(self._combinations[conditions])

    def names(self) -> list[str]:
        return sorted({name for combination in self._combinations for name in combination})

    def masks(self, names: list[str], rows: np.ndarray) -> dict[str, np.ndarray]:
        """For each name, an (N,) mask over the trials at `rows`."""
        of_trial = np.frombuffer(self._index, np.int32)[rows]
        return {name: np.array([name in each for each in self._combinations])[of_trial] for name in names}


def _read(
    names: Sequence[str], form: str, widths: range, take: Callable[[list[str]], None] | None, report: Report = refuse
) -> Trials:
    """Read the `model test ...` lines of the files in turn, passing the fields of each to `take`."""
    builder, numbers, ends = TrialsBuilder(), array("I"), []
    for name in names:
        for number, line in read_lines(name):
            fields = line.split()
            try:
                if len(fields) not in widths:
                    raise InputError(f"expected `{form}`, found {line[:80]!r}")
                if number > MAX_TRIALS:
                    raise InputError(f"expected at most {MAX_TRIALS} lines")
                if take:
                    take(fields)
            except InputError as error:
                raise InputError(f"{name}:{number}: {error}") from None
            builder.add(fields[0], fields[1])
            numbers.append(number)
        ends.append(len(numbers))
    trials = builder.finish()
    for row in trials.repeated():
        report(f"{names[bisect(ends, row)]}:{numbers[row]}: duplicate trial {trials.name(row)!r}")
    return trials


def _not_empty(name: str, trials: Trials) -> Trials:
    if not len(trials):
        raise InputError(f"{name}: expected at least one trial, found none")
    return trials


def read_pairs(name: str) -> Trials:
    """The first two columns. Whatever scores a trial reads it this way, and so never sees a label."""
    return _not_empty(name, _read([name], "model test [label]", range(2, 4), None))


def read_trials(name: str, report: Report = refuse) -> tuple[Trials, np.ndarray | None]:
    """Trials and their (N,) target mask, or None if no line has a label."""
    labels = array("b")
    trials = _read(
        [name], "model test [label]", range(2, 4), lambda f: labels.append(parse_label(f[2]) if f[2:] else -1), report
    )
    values = np.frombuffer(labels, np.int8)
    if _not_empty(name, trials) and values.min() < 0 <= values.max():
        raise InputError(
            f"{name}: expected a label on every line, found none for {trials.name(int(values.argmin()))!r}"
        )
    return trials, values > 0 if values[0] >= 0 else None


def read_key(name: str) -> tuple[Trials, np.ndarray]:
    labels = array("b")
    form = "model test target|nontarget"

    def take(fields: list[str]) -> None:
        if len(fields) != 3 or not (labels or fields[2].lower() in LABELS):
            hint = "" if labels else "; for NIST's and VoxCeleb's layouts, see import-lists --key and read-submission"
            raise InputError(f"expected `{form}`, found {' '.join(fields)[:80]!r}{hint}")
        labels.append(parse_label(fields[2]))

    trials = _read([name], form, range(1, 999), take)
    return _not_empty(name, trials), np.frombuffer(labels, bool)


def read_scores(*names: str, expected: int = 0) -> tuple[Trials, np.ndarray]:
    scores = array("d")
    try:
        trials = _read(names, "model test score", range(3, 4), lambda fields: scores.append(parse_number(fields[2])))
    except InputError as error:
        if len(scores) < expected:  # a producer that died leaves half a line, or only its exit status
            raise InputError(f"{error}; expected {expected} trials, found {len(scores)} before that") from None
        raise
    return trials, np.frombuffer(scores)


def read_scores_of(name: str, wanted: Trials) -> np.ndarray:
    """The scores of the wanted trials, in their order."""
    trials, scores = read_scores(name, expected=len(wanted))
    with located(name):
        rows = trials.join(wanted)
    if others := len(trials) - len(wanted):
        example = trials.name(int(np.bincount(rows, minlength=len(trials)).argmin()))
        log.warning("%s: left out %d scores that the trial list does not name, such as %r", name, others, example)
    return scores[rows]


def read_systems(names: list[str]) -> tuple[Trials, np.ndarray]:
    """(N, S) scores from files that must hold the same trials, in the order of the first."""
    trials, first = read_scores(names[0])
    columns = [first]
    for name in names[1:]:
        other, scores = read_scores(name)
        if len(other) > len(trials):
            with located(names[0]):
                trials.join(other)
        with located(name):
            columns.append(scores[other.join(trials)])
    return _not_empty(names[0], trials), np.column_stack(columns)


def read_conditions(name: str, wanted: Trials) -> dict[str, np.ndarray]:
    """`model test [condition ...]` lines -> an (N,) mask over the wanted trials for each condition."""
    conditions = ConditionsBuilder()
    trials = _read([name], "model test [condition ...]", range(2, 999), lambda f: conditions.add(tuple(f[2:])))
    with located(name):
        return conditions.masks(conditions.names(), trials.join(wanted))


def _values(values: np.ndarray) -> Iterator:
    for start in range(0, len(values), 1 << 16):
        yield from values[start : start + (1 << 16)].tolist()


def write_trials(name: str, trials: Trials, targets: np.ndarray | None = None) -> None:
    if targets is None:
        write_lines(name, map(" ".join, trials))
    else:
        rows = zip(trials, _values(targets), strict=True)
        write_lines(name, (f"{model} {test} {'target' if same else 'nontarget'}" for (model, test), same in rows))


def write_scores(name: str, trials: Trials, scores: np.ndarray, system: System | None = None) -> None:
    if len(bad := np.flatnonzero(~np.isfinite(scores))):
        raise InputError(f"the score of {trials.name(bad[0])!r} is not finite; the input's values are too large")
    rows = zip(trials, _values(scores), strict=True)
    write_lines(name, (f"{model} {test} {score:.12g}" for (model, test), score in rows))
