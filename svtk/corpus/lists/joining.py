"""Joining trial lists with their keys, which must agree."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svtk.corpus.dataset import DataSet
from svtk.corpus.lists.finding import Lists
from svtk.corpus.lists.speakers import SpeakerKeys
from svtk.corpus.problems import Problems
from svtk.corpus.sides import split_id
from svtk.errors import some
from svtk.io.trials import NOT_SCORED, UNLABELLED
from svtk.trials import Trials, positions

log = logging.getLogger(__name__)


class Listed(NamedTuple):
    """The N trials of a list or a key, under svtk's ids."""

    trials: Trials
    labels: np.ndarray  # (N,) as `svtk.io.trials.labels_of` gives them
    conditions: dict[str, np.ndarray]  # (N,) masks


def _together(parts: list[Listed], paths: Sequence[str], problems: Problems) -> Listed:
    trials = Trials.concatenate([part.trials for part in parts])
    problems.add_ids(", ".join(paths), [trials.name(row) for row in trials.repeated()], "duplicate trial(s)")
    conditions = {
        name: np.concatenate([part.conditions.get(name, np.zeros(len(part.trials), bool)) for part in parts])
        for name in sorted({name for part in parts for name, mask in part.conditions.items() if mask.any()})
    }
    return Listed(trials, np.concatenate([part.labels for part in parts]), conditions)


def _rows_in_key(key: Trials, trials: Trials) -> np.ndarray:
    """Where each trial is in the key, or -1. A key that gives no side fits a model tried on only one of the two."""
    rows = key.find(trials)
    if (rows < 0).any():
        bare = key.find(replace(trials, tests=[split_id(test)[0] for test in trials.tests]))
        alone = np.bincount(bare + 1, minlength=len(key) + 1)[bare + 1] == 1
        rows = np.where((rows < 0) & alone, bare, rows)
    return rows


def _check_key_is_covered(
    key: Trials, labels: np.ndarray, trials: Trials, rows: np.ndarray, where: str, problems: Problems
) -> None:
    """One key may serve the lists of several tasks or sexes. More trials of a listed model mean a cut list."""
    unlisted = labels >= 0
    unlisted[rows[rows >= 0]] = False
    listed_model = (positions(key.models, trials.models) >= 0)[key.model_index]
    lost = [key.name(row) for row in np.flatnonzero(unlisted & listed_model)]
    problems.add_ids(where, lost, "trial(s) of listed models not in the trial list")
    if others := key.subset(unlisted & ~listed_model).models:
        log.warning("the key also has %d models that the trial list does not try: %s", len(others), some(others))


def join_trials(
    data: DataSet, lists: Lists, ndx: list[Listed], keys: list[Listed], speakers: SpeakerKeys, problems: Problems
) -> None:
    """Fill in the set's trials, targets and conditions from the trial lists, the keys, or both."""
    source = _together(keys or ndx, lists.key if keys else lists.ndx, problems)
    trials, labels, conditions = _together(ndx, lists.ndx, problems) if ndx and keys else source
    rows = np.arange(len(trials))  # of each trial in the source, or -1
    if ndx and keys:
        rows = _rows_in_key(source.trials, trials)
        own, labels = labels, np.where(rows < 0, NOT_SCORED, source.labels[rows])
        conditions = conditions | {name: mask[rows] for name, mask in source.conditions.items()}
        disputed = np.flatnonzero((own >= 0) & (labels >= 0) & (own != labels))
        problems.add_ids(lists.ndx[0], list(map(trials.name, disputed)), "label(s) unlike the key's")
        absent = list(map(trials.name, np.flatnonzero((rows < 0) & ~speakers.of_unscored_model(trials))))
        problems.add_ids(lists.ndx[0], absent, "trial(s) not in the key", [source.trials.name(0)])
        _check_key_is_covered(source.trials, source.labels, trials, rows, lists.key[0], problems)
    if lists.segment_key and labels.max() == UNLABELLED:
        labels = speakers.labels(trials)
    kept = (labels != NOT_SCORED) & ~speakers.of_unscored_model(trials)
    if dropped := [trials.name(row) for row in np.flatnonzero(~kept & (rows >= 0))]:
        log.warning("left out %d trials that the keys mark as not scored: %s", len(dropped), ", ".join(dropped))
    labels = labels[kept]
    if not len(labels) or labels.min() < 0 <= labels.max():
        problems.add("no label", f"{data.name}: expected trials, all or none of them with a label")
        return
    data.trials, data.conditions = trials.subset(kept), {name: mask[kept] for name, mask in conditions.items()}
    data.targets = labels > 0 if labels[0] >= 0 else None
