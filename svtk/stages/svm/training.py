"""Training SVMs on tables of vectors, and joining the files of several jobs."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

import numpy as np

from svtk.errors import InputError, located, some
from svtk.io.files import all_or_nothing
from svtk.io.provenance import Record, require_same
from svtk.io.tables.reading import Table
from svtk.io.text import read_keys, write_lines
from svtk.io.trials import read_pairs
from svtk.models.svms import load_svms, load_svms_and_settings, save_svms
from svtk.progress import progress
from svtk.stages.files.merging import refuse_last_shard
from svtk.stages.inputs import open_vectors
from svtk.svm.models import Svms, concatenate
from svtk.svm.training import BlockBackground, Collector, Machine, Settings
from svtk.trials import pair_key, split_pair_key

# A model, its positives, its background, and the key behind each row of that.
Problem = tuple[str, np.ndarray, BlockBackground, list[str]]
log = logging.getLogger(__name__)


def _edges(record: Record) -> list[int]:
    return np.cumsum([0, *(record.taylor["sizes"] if record.taylor else [0])]).tolist()


def stack(keyed: Iterator[tuple[str, np.ndarray]]) -> tuple[np.ndarray, list[str]]:
    """All entries' rows and each row's key, sorted by key so that the table's order cannot matter."""
    matrices = {key: np.atleast_2d(array) for key, array in keyed}
    keys = sorted(matrices)
    return np.concatenate([matrices[key] for key in keys]), [key for key in keys for _ in matrices[key]]


def _shared_background(
    targets: Table, background: Table, settings: Settings, only: list[str] | None
) -> Iterator[Problem]:
    vectors, owners = stack(iter(background))
    targets.expect_columns(vectors.shape[1], background.name)
    with located(background.name):
        shared = BlockBackground(vectors, _edges(background.record), settings)
    for model, positives in targets if only is None else targets.select(only, "model"):
        yield model, positives, shared, owners


def _own_backgrounds(
    targets: Table, background: Table, settings: Settings, only: list[str] | None
) -> Iterator[Problem]:
    """Taylor vectors depend on the model, so the background streams by, one model's pairs after another's."""
    keys: dict[str, list[str]] = {}
    for key in targets.keys():  # noqa: SIM118 (a Table iterates over entries)
        keys.setdefault(split_pair_key(key)[0], []).append(key)
    pending = dict.fromkeys(keys if only is None else only)
    targets.require((pair_key(model, model) for model in pending if model not in keys), "pair")
    done = set()
    for model, group in groupby(background, lambda entry: split_pair_key(entry[0])[0]):
        if model in done:
            raise InputError(f"{background.name}: the pairs of {model!r} are not together: sort PAIRS by model")
        if model not in keys:
            raise InputError(f"{targets.name}: no entry for the model {model!r} of {background.name}")
        done.add(model)
        if model in pending:
            vectors, owners = stack(group)
            positives, _ = stack((key, targets[key]) for key in keys[model])
            yield model, positives, BlockBackground(vectors, _edges(background.record), settings), owners
    if missing := [model for model in pending if model not in done]:
        raise InputError(f"{background.name}: no impostors for the model {some(missing)}")


def _membership_lines(model: str, machines: list[Machine], impostors: list[str]) -> Iterator[str]:
    for machine in machines:
        owners = [("target", model)] * (len(machine.memberships) - len(impostors)) + [
            ("background", key) for key in impostors
        ]
        parts: Counter[tuple[str, str]] = Counter()
        for owner, value in zip(owners, machine.memberships, strict=True):
            parts[owner] += 1
            yield f"{model} {' '.join(owner)} {parts[owner]} {value:.4g}"


def _save(name: str, svms: Svms, record: Record, settings: dict[str, Any]) -> None:
    save_svms(name, svms, record, settings)
    counts = svms.support_counts
    log.info(
        "%d models; support vectors: mean %.1f, from %d to %d",
        len(svms.keys),
        counts.mean(),
        counts.min(),
        counts.max(),
    )


class _Impostors:
    """A list of `model impostor` lines, which gives each model its own rows of the background."""

    def __init__(self, name: str, background: Table) -> None:
        self.pairs, self._name, self._background = read_pairs(name), name, background

    def rows(self, model: str, owners: list[str]) -> np.ndarray:
        """The rows of the model's impostors, where `owners` is the key behind each row of its background."""
        if model not in self.pairs.rows_by_model:
            raise InputError(f"{self._name}: no impostors for the model {model!r}")
        names = [self.pairs.tests[test] for test in self.pairs.test_index[self.pairs.rows_by_model[model]].tolist()]
        own = {pair_key(model, name) for name in names} if self._background.record.per_pair else set(names)
        if unknown := sorted(own.difference(owners)):
            raise InputError(f"{self._name}: {some(unknown)} has no entry in {self._background.name}")
        return np.flatnonzero([owner in own for owner in owners])


@all_or_nothing()
def train_svms(
    targets: str, background: str, models: str, *, impostors: str | None = None, only: str | None = None,
    also: Sequence[tuple[str, str]] = (), standardise: bool | None = None, memberships: str | None = None,
    **choices: Any,
) -> None:  # fmt: skip
    """Write one SVM for each key of the table `targets`, or for each model of the list `only`, against `background`.

    `choices` are fields of `Settings`; its `fuzziness` makes the SVMs fuzzy, and the file `memberships` then lists
    each vector's. `impostors` gives each model its own part of the background. `also` holds further such lists, each
    with a file for the SVMs of the same models against it. By default only Taylor orders are standardised.
    """
    positive, negative = open_vectors(targets), open_vectors(background)
    require_same(positive, negative)
    record = positive.record if positive.record.kind else negative.record
    settings = Settings(standardise=bool(record.taylor) if standardise is None else standardise, **choices)
    first = _Impostors(impostors, negative) if impostors else None
    outputs = [(first, models, Collector()), *((_Impostors(name, negative), file, Collector()) for name, file in also)]
    wanted = read_keys(only) if only else first.pairs.models if first else None
    if wanted == []:
        raise InputError(f"{only}: expected at least one model, found none")
    problems = (_own_backgrounds if record.per_pair else _shared_background)(positive, negative, settings, wanted)
    lines: list[str] = []
    for model, positives, against, owners in progress(problems, "models", len(wanted) if wanted else None):
        for chosen, _, collector in outputs:
            rows = chosen.rows(model, owners) if chosen else None
            with located(f"the model {model!r}"):
                collector.add(model, machines := against.train(np.atleast_2d(positives), rows))
            if memberships and chosen is first:
                lines += _membership_lines(model, machines, owners if rows is None else [owners[row] for row in rows])
    for _, name, collector in outputs:
        _save(name, collector.finish(), record, asdict(settings))
    if memberships:
        write_lines(memberships, lines)


@all_or_nothing()
def merge_svms(shards: Sequence[str], merged: str) -> None:
    """Write the SVMs of all the files `shards`, which must share their kernel and no model.

    The file keeps those settings of training that all of the shards have in common.
    """
    loaded, settings = zip(*map(load_svms_and_settings, shards), strict=True)
    common = {name: value for name, value in settings[0].items() if all(own.get(name) == value for own in settings)}
    for shard in loaded:
        require_same(loaded[0], shard)
    counts = Counter(key for shard in loaded for key in shard.model.keys)
    if twice := [key for key, count in counts.items() if count > 1]:
        raise InputError(f"duplicate model {some(twice)} in {some(shards)}")
    refuse_last_shard(shards[-1], merged, counts, lambda name: load_svms(name).model.keys)
    _save(merged, concatenate([shard.model for shard in loaded]), loaded[0].record, common)
