"""Scoring trials with adapted GMMs, SVMs and the cosine."""

from collections.abc import Sequence

import numpy as np

from svtk.errors import InputError, some
from svtk.gmm.scoring import AdaptedModels
from svtk.io.files import all_or_nothing
from svtk.io.provenance import require_same
from svtk.io.score_record import SystemRecord, system_of
from svtk.io.trials import read_pairs
from svtk.models.svms import load_svms
from svtk.models.ubm import load_ubm
from svtk.stages.inputs import open_features, open_means, open_vectors, read_means
from svtk.stages.trial_loops import save_scores, score_trials, score_vectors
from svtk.svm.models import LinearSvms
from svtk.trials import positions
from svtk.vectors.supervectors import unit_length


@all_or_nothing()
def score_gmm(ubm: str, means: str, feats: str, trials: str, scores: str, *, top_c: int = 5) -> None:
    """Write each trial's mean over frames of log p(x | model) - log p(x | UBM), from the UBM's `top_c` best."""
    loaded, wanted = load_ubm(ubm), read_pairs(trials)
    adapted, tests = open_means(means, loaded), open_features(feats, loaded)
    require_same(adapted, tests, "front_end")
    models = AdaptedModels(loaded.model, read_means(adapted, loaded, wanted.models), top_c)
    system = system_of("gmm", loaded.record, relevance=adapted.record.relevance, top_c=models.keep)
    save_scores(scores, wanted, score_trials(wanted, tests, models.score)[:, 0], system)


@all_or_nothing()
def score_svm(models: str, vectors: str, trials: str, scores: str) -> None:
    """Write each trial's decision value. With several Taylor orders, `{order}` in `scores` names a file for each."""
    loaded, tests, wanted = load_svms(models), open_vectors(vectors), read_pairs(trials)
    require_same(loaded, tests)
    if not tests.record.kind:
        tests.record = loaded.record
    index = positions(wanted.models, loaded.model.keys)
    if missing := [wanted.models[i] for i in np.flatnonzero(index < 0)]:
        raise InputError(f"{models}: no entry for the model {some(missing)}; it has {some(loaded.model.keys, 2)}")
    orders = loaded.record.taylor["orders"] if loaded.record.taylor else []
    if len(orders) > 1 and "{order}" not in scores:
        raise InputError(
            f"{models} has the orders {orders}: expected {{order}} in the name of the scores, found {scores!r}"
        )
    outputs = [scores.replace("{order}", str(order)) for order in orders] or [scores]
    values = score_trials(wanted, tests, lambda entry, chosen: loaded.model.score(entry, index[chosen]), len(outputs))
    kernel = "linear" if isinstance(loaded.model, LinearSvms) else loaded.model.kernel.name
    system = system_of("svm", loaded.record, kernel=kernel)
    for number, output in enumerate(outputs):
        # An order scores the same alone as beside others, so its file names no other.
        own = {"taylor": system["taylor"] | {"orders": [orders[number]], "sizes": None}} if orders else {}
        save_scores(output, wanted, values[:, number], system | own)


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
