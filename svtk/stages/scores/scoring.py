"""Scoring trials with adapted GMMs, SVMs and the cosine."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from svtk.errors import InputError, located, some
from svtk.gmm.scoring import AdaptedModels
from svtk.io.files import all_or_nothing
from svtk.io.provenance import require_same
from svtk.io.score_record import SystemRecord, system_of
from svtk.io.tables.reading import Table
from svtk.io.trials import read_pairs
from svtk.models.svms import load_svms
from svtk.models.ubm import load_ubm
from svtk.stages.inputs import open_features, open_means, open_vectors, read_means
from svtk.stages.trial_loops import save_scores, score_trials, score_vectors, tried_entries
from svtk.svm.models import LinearSvms
from svtk.trials import Trials, positions
from svtk.vectors.supervectors import unit_length

SVM_BATCH = 64  # tests that share a pass over the support vectors


@all_or_nothing()
def score_gmm(ubm: str, means: str, feats: str, trials: str, scores: str, *, top_c: int = 5) -> None:
    """Write each trial's mean over frames of log p(x | model) - log p(x | UBM), from the UBM's `top_c` best."""
    loaded, wanted = load_ubm(ubm), read_pairs(trials)
    adapted, tests = open_means(means, loaded), open_features(feats, loaded)
    require_same(adapted, tests, "front_end")
    models = AdaptedModels(loaded.model, read_means(adapted, loaded, wanted.models), top_c)
    system = system_of("gmm", loaded.record, relevance=adapted.record.relevance, top_c=models.keep)
    save_scores(scores, wanted, score_trials(wanted, tests, models.score), system)


class _SvmFile:
    """A file of SVMs that has been checked against the trials, and its scores of them."""

    def __init__(self, models: str, scores: str, tests: Table, wanted: Trials) -> None:
        loaded = load_svms(models)
        require_same(loaded, tests)
        self.record, self._svms, self._wanted = loaded.record, loaded.model, wanted
        self._index = positions(wanted.models, self._svms.keys)
        if missing := [wanted.models[i] for i in np.flatnonzero(self._index < 0)]:
            raise InputError(f"{models}: no entry for the model {some(missing)}; it has {some(self._svms.keys, 2)}")
        self._orders = orders = self.record.taylor["orders"] if self.record.taylor else []
        if len(orders) > 1 and "{order}" not in scores:
            raise InputError(
                f"{models} has the orders {orders}: expected {{order}} in the name of the scores, found {scores!r}"
            )
        self._outputs = [scores.replace("{order}", str(order)) for order in orders] or [scores]
        self._values = np.empty((len(wanted), len(self._outputs)))

    def score(self, batch: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        """Score some tests, each given as its entry and the rows of its trials."""
        tests = [(entry, self._index[self._wanted.model_index[rows]]) for entry, rows in batch]
        self._values[np.concatenate([rows for _, rows in batch])] = np.concatenate(self._svms.score_many(tests))

    def save(self) -> None:
        """Write the scores, once all the tests have been scored."""
        kernel = "linear" if isinstance(self._svms, LinearSvms) else self._svms.kernel.name
        system, orders = system_of("svm", self.record, kernel=kernel), self._orders
        for number, output in enumerate(self._outputs):
            # An order scores the same alone as beside others, so its file names no other.
            own = {"taylor": system["taylor"] | {"orders": [orders[number]], "sizes": None}} if orders else {}
            save_scores(output, self._wanted, self._values[:, number], system | own)


@all_or_nothing()
def score_svm(models: str, vectors: str, trials: str, scores: str, *, also: Sequence[tuple[str, str]] = ()) -> None:
    """Write each trial's decision value. With several Taylor orders, `{order}` in `scores` names a file for each.

    `also` holds further `models` with their `scores`, for which the vectors need not be made or read again.
    """
    tests, wanted = open_vectors(vectors), read_pairs(trials)
    files = [_SvmFile(*names, tests, wanted) for names in [(models, scores), *also]]
    if not tests.record.kind:
        tests.record = files[0].record
    entries = tried_entries(wanted, tests)
    while batch := list(islice(entries, SVM_BATCH)):
        with located(f"{tests.name}: key {batch[0][0]!r}"):  # all entries are as wide as the first
            for file in files:
                file.score([each[1:] for each in batch])
    for file in files:
        file.save()


class Cosine:
    """The cosine, as a VectorBackend."""

    @property
    def settings(self) -> SystemRecord:
        """The cosine has none but its name."""
        return {"method": "cosine"}

    def model_row(self, members: Sequence[np.ndarray]) -> np.ndarray:
        """The direction of the mean of the members' unit vectors."""
        return unit_length(np.mean(list(map(self.test_row, members)), axis=0))

    def test_row(self, entry: np.ndarray) -> np.ndarray:
        """The mean of the entry's unit vectors, so that the scores of its rows are averaged."""
        return unit_length(np.atleast_2d(entry).astype(np.float64)).mean(0)


def score_cosine(
    models: str, vectors: str, trials: str, scores: str, *,
    spk2utt: str | None = None, cohort: str | None = None, top: int | None = None,
) -> None:  # fmt: skip
    """Write each trial's cosine. The options are those of `svtk.stages.trial_loops.score_vectors`."""
    score_vectors(Cosine(), models, vectors, trials, scores, spk2utt=spk2utt, cohort=cohort, top=top)
