"""Stages that score trials. A score depends on its model and its test alone."""

from collections.abc import Callable

import click
import numpy as np

from svtk.cli.methods.inputs import open_features, open_means, open_vectors, read_means, spk2utt_option
from svtk.cli.stage import COUNT, arguments, log, stage
from svtk.errors import InputError, located, some
from svtk.gmm.scoring import AdaptedModels
from svtk.io.provenance import require_same
from svtk.io.tables.reading import Table
from svtk.io.text import read_groups
from svtk.io.trials import read_pairs, write_scores
from svtk.models.svms import load_svms
from svtk.models.ubm import load_ubm
from svtk.progress import progress
from svtk.trials import Trials, pair_key, positions
from svtk.vectors.supervectors import unit_length

Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]  # a test's entry and indices into the trials' models -> scores


def _score_all(trials: Trials, tests: Table, scorer: Scorer, outputs: list[str]) -> None:
    """Each entry of `tests` is read once, for all of its trials."""
    scores = np.empty((len(trials), len(outputs)))
    if tests.record.per_pair:
        rows = {pair_key(*pair): np.array([row]) for row, pair in enumerate(trials)}
    else:
        rows = trials.rows_by_test
    for key, entry in progress(tests.select(rows, "test"), "tests", len(rows)):
        with located(f"{tests.name}: key {key!r}"):
            scores[rows[key]] = scorer(entry, trials.model_index[rows[key]]).reshape(-1, len(outputs))
    for output, column in zip(outputs, scores.T, strict=True):
        write_scores(output, trials, column)
    log.info("%d trials done", len(trials))


@stage("score gmm ubm.npz ark:means.ark scp:dev.scp data/dev/trials scores")
@arguments("UBM MEANS: FEATS: TRIALS SCORES")
@click.option("--top-c", type=COUNT, default=5, help="The UBM's best components kept for a frame; 0 is exact.")
def gmm(ubm: str, means: str, feats: str, trials: str, scores: str, top_c: int) -> None:
    """The mean over frames of the model's log-likelihood minus the UBM's."""
    loaded, wanted = load_ubm(ubm), read_pairs(trials)
    adapted, tests = open_means(means, loaded), open_features(feats, loaded)
    require_same(adapted, tests, "front_end")
    models = AdaptedModels(loaded.model, read_means(adapted, loaded, wanted.models), top_c)
    _score_all(wanted, tests, models.score, [scores])


@stage("score svm svm.npz ark:tests.ark data/dev/trials scores")
@arguments("MODELS VECTORS: TRIALS SCORES")
def svm(models: str, vectors: str, trials: str, scores: str) -> None:
    """The SVM's decision value, averaged over a test's parts.

    Models of several Taylor orders write one file for each: SCORES must then hold {order}, which stands for its number.
    """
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
    _score_all(wanted, tests, lambda entry, chosen: loaded.model.score(entry, index[chosen]), outputs)


def _direction(entry: np.ndarray) -> np.ndarray:
    return unit_length(np.atleast_2d(entry).astype(np.float64)).mean(0)


@stage("score cosine --spk2utt data/dev/spk2utt scp:xvector.scp scp:xvector.scp data/dev/trials scores")
@arguments("MODELS: VECTORS: TRIALS SCORES")
@spk2utt_option
def cosine(models: str, vectors: str, trials: str, scores: str, spk2utt: str | None) -> None:
    """The cosine between a model's vector and a test's, from any toolkit.

    A model with several utterances or rows is the mean of their unit vectors. A test's rows are scored and averaged.
    """
    enrolled, tests, wanted = open_vectors(models), open_vectors(vectors), read_pairs(trials)
    require_same(enrolled, tests)
    if tests.record.per_pair:
        raise InputError(f"{vectors}: expected one vector for each utterance, found one for each pair")
    groups = read_groups(spk2utt) if spk2utt else {model: [model] for model in wanted.models}
    if missing := [model for model in wanted.models if model not in groups]:
        raise InputError(f"{spk2utt}: no line for the model {some(missing)}")
    rows = []
    for model in wanted.models:
        members = [enrolled[key] for key in groups[model]]
        with located(f"{models}: the model {model!r}"):
            rows.append(unit_length(np.mean(list(map(_direction, members)), axis=0)))
    matrix = np.array(rows)
    tests.expect_columns(matrix.shape[1], models)

    def scorer(entry: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        # Gathering rows costs more than a few wasted products.
        return (
            (matrix @ _direction(entry))[chosen]
            if 4 * len(chosen) > len(matrix)
            else matrix[chosen] @ _direction(entry)
        )

    _score_all(wanted, tests, scorer, [scores])


score = click.Group("score", [gmm, svm, cosine], help="Score trials with GMMs, SVMs or the cosine.")
