"""Trial lists, keys and score files, in svtk's layout or another toolkit's. See docs/reference/lists.md."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from svtk.errors import InputError, located
from svtk.io.columns import ROLES, SIDES, TRUTH, UNSCORED_LABEL, Layout
from svtk.io.files import all_or_nothing
from svtk.io.ids import respell, with_side
from svtk.io.listing import Column, Listing, combine, read_listing, recode
from svtk.io.listing_writer import write_listing
from svtk.io.score_record import SystemRecord, read_record, write_record
from svtk.io.text import Report, refuse
from svtk.trials import Trials, positions

NOT_SCORED, UNLABELLED = -2, -1  # labels, beside 0 for a nontarget and 1 for a target
MOST_VALUES = 20  # a column with more, such as one for each speaker or call, is an id and not a condition
_YES_NO = {"y": True, "yes": True, "n": False, "no": False}
log = logging.getLogger(__name__)


class Key(NamedTuple):
    """The trials that a key scores, their (N,) target mask, and an (N,) mask for each condition in its metadata."""

    trials: Trials
    targets: np.ndarray
    conditions: dict[str, np.ndarray]


class Scores(NamedTuple):
    """(N,) scores of trials, and what svtk recorded of the system that made them."""

    trials: Trials
    values: np.ndarray
    system: SystemRecord


class TrialsBuilder:
    """Collects trials one at a time."""

    def __init__(self) -> None:
        self._models: defaultdict[str, int] = defaultdict(count().__next__)
        self._tests: defaultdict[str, int] = defaultdict(count().__next__)
        self._model_index, self._test_index = array("i"), array("i")

    def add(self, model: str, test: str) -> None:
        """Append a trial."""
        self._model_index.append(self._models[model])
        self._test_index.append(self._tests[test])

    def finish(self) -> Trials:
        """The trials, with ids in the order in which they first came."""
        indices = np.frombuffer(self._model_index, np.int32), np.frombuffer(self._test_index, np.int32)
        return Trials(list(self._models), list(self._tests), *indices)


def _looked_up(listing: Listing, role: str, table: Mapping[str, int], expected: str) -> np.ndarray:
    """(N,) int8: what the table gives for each cell of a column, in lower case. Any other cell is an error."""
    column = listing.columns[role]
    for code, value in enumerate(column.values):
        if value.lower() not in table:
            raise InputError(f"{listing.where(column.first_row(code))}: expected {expected}, found {value[:40]!r}")
    return np.array([table[value.lower()] for value in column.values], np.int8)[column.codes]


def labels_of(listing: Listing) -> np.ndarray:
    """(N,) int8: 1 for a target, 0 for a nontarget, NOT_SCORED, or UNLABELLED in a list that has no labels."""
    columns = listing.columns
    if "label" in columns:
        words = TRUTH | _YES_NO | {UNSCORED_LABEL: NOT_SCORED}
        labels = _looked_up(listing, "label", words, "the label target or nontarget, or 1 or 0")
    elif real := columns.get("real"):
        claimed = columns.get("claimed", columns["model"])
        labels = (positions(real.values, claimed.values)[real.codes] == claimed.codes).astype(np.int8)
    else:
        labels = np.full(listing.rows, UNLABELLED, np.int8)
    if "scored" in columns:
        labels[_looked_up(listing, "scored", TRUTH | _YES_NO, "Y or N in the column `scored`") == 0] = NOT_SCORED
    return labels


def metadata_of(listing: Listing) -> dict[str, Column]:
    """The columns that say neither which trial a row is, nor its label."""
    return {name: column for name, column in listing.columns.items() if name not in (*ROLES, "scored")}


def conditions_of(metadata: Mapping[str, Column]) -> dict[str, np.ndarray]:
    """An (N,) mask for each condition: `name` for a flag of Y and N, else `name=value` for up to MOST_VALUES values."""
    masks = {}
    for name, (values, codes) in metadata.items():
        words = {value.lower() for value in values} - {"n/a", ""}
        if words <= _YES_NO.keys() and (words & {"y", "n"} or not words):
            masks[name] = np.array([_YES_NO.get(value.lower(), False) for value in values])[codes]
        elif len(values) <= MOST_VALUES:
            masks |= {f"{name}={value.replace(' ', '_')}": codes == n for n, value in enumerate(values) if value}
    return dict(sorted(masks.items()))


def _trials(listing: Listing) -> Trials:
    """A listing's trials. A side column becomes part of the test's id."""
    models, tests = listing.columns["model"], listing.columns["test"]
    if "side" in listing.columns:
        found, codes = combine(tests, Column(list(SIDES), _looked_up(listing, "side", SIDES, "the side A or B")))
        tests = recode([with_side(*each) for each in found], codes)
    return Trials(models.values, tests.values, *(each.codes.astype(np.int32, copy=False) for each in (models, tests)))


def _distinct(listing: Listing, trials: Trials, report: Report = refuse) -> Trials:
    for row in trials.repeated():
        report(f"{listing.where(row)}: duplicate trial {trials.name(row)!r}")
    return trials


def _not_empty(name: str, trials: Trials) -> Trials:
    if not len(trials):
        raise InputError(f"{name}: expected at least one trial, found none")
    return trials


def _key(listing: Listing, report: Report = refuse) -> Key:
    trials, labels = pairs_of(listing, report), labels_of(listing)
    targets, scored, conditions = labels > 0, labels != NOT_SCORED, conditions_of(metadata_of(listing))
    if scored.all():
        return Key(trials, targets, conditions)
    log.warning("%s: left out %d trials that it marks as not scored", listing.name, (~scored).sum())
    kept = _not_empty(listing.name, trials.subset(scored))
    return Key(kept, targets[scored], {name: mask[scored] for name, mask in conditions.items()})


def pairs_of(listing: Listing, report: Report = refuse) -> Trials:
    """A listing's trials, of which there must be some, and none twice."""
    return _not_empty(listing.name, _distinct(listing, _trials(listing), report))


def read_pairs(name: str) -> Trials:
    """The ids alone. Whatever scores a trial reads it this way, and so never sees a label."""
    return pairs_of(read_listing(name, "pairs"))


def read_trials(name: str, report: Report = refuse) -> tuple[Trials, np.ndarray | None]:
    """Trials and their (N,) target mask, or None if they have no labels."""
    listing = read_listing(name, "trials")
    return (
        _key(listing, report)[:2] if listing.columns.keys() & {"label", "real"} else (pairs_of(listing, report), None)
    )


def read_key(name: str) -> tuple[Trials, np.ndarray]:
    """Read a key: its N trials, and the (N,) mask of those that are targets."""
    return _key(read_listing(name, "key"))[:2]


def read_full_key(name: str) -> Key:
    """A key with the conditions that its flags and metadata give."""
    return _key(read_listing(name, "key", metadata=True))


def read_scored(name: str, wanted: Trials | None = None, exactly: str | None = None) -> Scores:
    """A score file's own trials, or the `wanted` ones in their order and spelling.

    Scores of other trials are counted in a warning, or are an error if `exactly` names the file of the wanted trials.
    """
    listing = read_listing(name, "scores", expected=len(wanted or ()))
    system, trials = read_record(name, listing.extent), _trials(listing)
    if wanted is None:
        return Scores(_distinct(listing, trials), listing.scores, system)
    trials = respell(trials, wanted)
    if len(trials) != len(wanted):  # else a duplicate leaves another trial missing
        _distinct(listing, trials)
    if exactly and len(trials) > len(wanted):
        with located(exactly):
            wanted.join(trials)
    with located(name):
        rows = trials.join(wanted)
    if others := len(trials) - len(wanted):
        example = trials.name(int(np.bincount(rows, minlength=len(trials)).argmin()))
        log.warning("%s: left out %d scores that the trial list does not name, such as %r", name, others, example)
    return Scores(wanted, listing.scores[rows], system)


def read_scores(*names: str) -> tuple[Trials, np.ndarray]:
    """The trials of the files, one file after another, and their (N,) scores."""
    return read_shards(names)[:2]


def read_shards(names: Sequence[str]) -> Scores:
    """The files' scores, one file after another. The system is what all of their records share."""
    listings = [read_listing(name, "scores") for name in names]
    first, *others = (read_record(each.name, each.extent) for each in listings)
    trials = Trials.concatenate(list(map(_trials, listings)))
    for row in trials.repeated()[:1]:
        trial = trials.name(row)
        for listing in listings:
            if row < listing.rows:
                raise InputError(f"{listing.where(row)}: duplicate trial {trial!r}")
            row -= listing.rows
    system = {fact: value for fact, value in first.items() if all(other.get(fact) == value for other in others)}
    return Scores(trials, np.concatenate([each.scores for each in listings]), system)


def read_scores_of(name: str, wanted: Trials) -> np.ndarray:
    """The (N,) scores of the wanted trials, in their order."""
    return read_scored(name, wanted).values


def read_systems(names: Sequence[str]) -> list[Scores]:
    """Several systems' files, which must hold the same trials, in the order of the first."""
    first = read_scored(names[0])
    trials = _not_empty(names[0], first.trials)
    return [first, *(read_scored(name, trials, names[0]) for name in names[1:])]


def read_conditions(name: str, wanted: Trials) -> dict[str, np.ndarray]:
    """`model test [condition ...]` lines -> an (N,) mask over the wanted trials for each condition."""
    listing = read_listing(name, Layout(("model", "test", "[condition ...]"), rest=True), metadata=True)
    trials = respell(_distinct(listing, _trials(listing)), wanted)
    with located(name):
        rows = trials.join(wanted)
    values, codes = listing.columns["[condition ...]"]
    combinations, codes = [value.split() for value in values], codes[rows]
    names = sorted(set().union(*combinations))
    return {name: np.array([name in each for each in combinations])[codes] for name in names}


def _ids(trials: Trials) -> list[Column]:
    return [Column(trials.models, trials.model_index), Column(trials.tests, trials.test_index)]


def write_trials(name: str, trials: Trials, targets: np.ndarray | None = None) -> None:
    """Write the trials as `model test` lines, each with `target` or `nontarget` if `targets` is given."""
    labels = [] if targets is None else [Column(["nontarget", "target"], np.asarray(targets, np.uint8))]
    write_listing(name, [*_ids(trials), *labels])


def write_scores(name: str, trials: Trials, scores: np.ndarray, system: SystemRecord | None = None) -> None:
    """`model test score` lines, and beside them the record of their size and `system` (see score_record.system_of)."""
    if len(bad := np.flatnonzero(~np.isfinite(scores))):
        raise InputError(f"the score of {trials.name(bad[0])!r} is not finite; the input's values are too large")
    with all_or_nothing():
        write_record(name, system or {}, write_listing(name, _ids(trials), scores))
