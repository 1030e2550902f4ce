"""Joining trial lists with their keys, which must agree."""

import logging

import numpy as np

from svtk.corpus.dataset import DataSet
from svtk.corpus.lists.rows import Lists
from svtk.corpus.lists.speakers import SpeakerKeys
from svtk.corpus.lists.trial_lines import NOT_SCORED, UNLABELLED, TrialLines, rows_in_key
from svtk.corpus.problems import Problems
from svtk.errors import some
from svtk.trials import Trials, positions

log = logging.getLogger(__name__)


def _distinct_trials(lines: TrialLines, where: str, problems: Problems) -> Trials:
    trials = lines.trials()
    problems.add_ids(where, [trials.name(row) for row in trials.repeated()], "duplicate trial(s)")
    return trials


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
    data: DataSet, lists: Lists, listed: TrialLines, key: TrialLines, speakers: SpeakerKeys, problems: Problems
) -> None:
    """Fill in the set's trials, targets and conditions from the trial lists, the keys, or both."""
    source = key or listed
    trials = _distinct_trials(source, ", ".join(lists.key if key else lists.ndx), problems)
    rows = np.arange(len(trials))  # of each trial in the source, or -1
    if listed and key:
        key_trials, trials = trials, _distinct_trials(listed, ", ".join(lists.ndx), problems)
        rows = rows_in_key(key_trials, trials)
        own, keyed = listed.labels(), key.labels_at(rows)
        disputed = np.flatnonzero((own >= 0) & (keyed >= 0) & (own != keyed))
        problems.add_ids(lists.ndx[0], list(map(trials.name, disputed)), "label(s) unlike the key's")
        absent = np.flatnonzero((rows < 0) & ~speakers.of_unscored_model(trials))
        problems.add_ids(lists.ndx[0], list(map(trials.name, absent)), "trial(s) not in the key", [key_trials.name(0)])
        _check_key_is_covered(key_trials, key.labels(), trials, rows, lists.key[0], problems)
    labels = source.labels_at(rows)
    if lists.segment_key and labels.max() == UNLABELLED:
        labels = speakers.labels(trials)
    kept = (labels != NOT_SCORED) & ~speakers.of_unscored_model(trials)
    if dropped := [trials.name(row) for row in np.flatnonzero(~kept & (rows >= 0))]:
        log.warning("left out %d trials that the keys mark as not scored: %s", len(dropped), ", ".join(dropped))
    labels = labels[kept]
    if not len(labels) or labels.min() < 0 <= labels.max():
        problems.add("no label", f"{data.name}: expected trials, all or none of them with a label")
        return
    data.trials, data.conditions = trials.subset(kept), source.conditions(rows[kept])
    if listed and key:
        data.conditions = listed.conditions(np.flatnonzero(kept)) | data.conditions
    data.targets = labels > 0 if labels[0] >= 0 else None
