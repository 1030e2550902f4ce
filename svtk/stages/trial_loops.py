"""The loops that score trials. A score depends on its model and its test alone, never on the other trials."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Protocol

import numpy as np

from svtk.backend.normalisation import cohort_statistics, normalise
from svtk.errors import InputError, located, some
from svtk.io.files import all_or_nothing
from svtk.io.provenance import FIELDS, Recorded, require_same
from svtk.io.score_record import SystemRecord, system_of
from svtk.io.tables.counts import read_counts
from svtk.io.tables.reading import Table
from svtk.io.text import read_groups
from svtk.io.trials import read_pairs, write_scores
from svtk.progress import progress
from svtk.stages.inputs import entries, open_vectors
from svtk.trials import Trials, pair_key

TOP = 200  # cohort scores that adaptive S-norm keeps
LONG_ROW = 4096  # values: more make a supervector
Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]  # a test's entry and indices into the trials' models -> scores
log = logging.getLogger(__name__)


def tried_entries(trials: Trials, tests: Table) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """The key of each entry of `tests` that the trials need, the entry, and the rows of its trials."""
    if tests.record.per_pair:
        rows = {pair_key(*pair): np.array([row]) for row, pair in enumerate(trials)}
    else:
        rows = trials.rows_by_test
    for key, entry in progress(tests.select(rows, "test"), "tests", len(rows)):
        yield key, entry, rows[key]


def score_trials(trials: Trials, tests: Table, scorer: Scorer) -> np.ndarray:
    """(N,) scores. Each entry of `tests` is read once, for all of its trials."""
    scores = np.empty(len(trials))
    for key, entry, rows in tried_entries(trials, tests):
        with located(f"{tests.name}: key {key!r}"):
            scores[rows] = scorer(entry, trials.model_index[rows])
    return scores


def save_scores(name: str, trials: Trials, scores: np.ndarray, system: SystemRecord) -> None:
    """Write (N,) scores, and beside them which system gave them, so that a calibration can refuse another's."""
    write_scores(name, trials, scores, system)
    log.info("%d trials done", len(trials))


class VectorBackend(Protocol):
    """A way to compare vectors whose score is the dot product of a model's row and a test's row.

    The cosine's rows are unit vectors. For PLDA, a test's row is [x, x^2, 1] and a model's has the coefficients.
    """

    @property
    def settings(self) -> SystemRecord:
        """What names the system in a score file's record: its `method`, and whatever else shapes the scores."""

    def model_row(self, members: Sequence[np.ndarray]) -> np.ndarray:
        """(R,) from the entries of a model's utterances, each (W,) or (parts, W)."""

    def test_row(self, entry: np.ndarray) -> np.ndarray:
        """(R,) from a test's entry."""


def _stacked(rows: Iterator[np.ndarray]) -> np.ndarray:
    """The rows as a matrix. Long rows are held in float32, which moves a cosine by less than 1e-7."""
    first = next(rows)
    kind = np.float32 if len(first) > LONG_ROW else first.dtype
    return np.fromiter(chain([first], rows), (kind, len(first)))


def row_products(matrix: np.ndarray, row: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
    """matrix[chosen] @ row in float64, so that no score shows its place among the others, and with no large copy."""
    if matrix.shape[1] > LONG_ROW:
        return np.array([matrix[at] @ row for at in (range(len(matrix)) if chosen is None else chosen)])
    if chosen is None:
        return matrix @ row
    return (matrix @ row)[chosen] if 4 * len(chosen) > len(matrix) else matrix[chosen] @ row  # gathering costs too


def model_rows(
    backend: VectorBackend, enrolled: Table, models: list[str], spk2utt: str | None, num_utts: str | None
) -> np.ndarray:
    """(K, R) rows. A model that is the mean of n sessions scores as n sessions that each equal that mean."""
    if spk2utt and num_utts:
        raise InputError("give --spk2utt with each utterance's vector, or --num-utts with their means, not both")
    counts = read_counts(num_utts) if num_utts else dict.fromkeys(models, 1)
    groups = read_groups(spk2utt) if spk2utt else {model: [model] for model in counts}
    if missing := [model for model in models if model not in groups]:
        raise InputError(f"{spk2utt or num_utts}: no line for the model {some(missing)}")

    def row(model: str) -> np.ndarray:
        members = [enrolled[key] for key in groups[model]] * counts[model]
        with located(f"{enrolled.name}: the model {model!r}"):
            return backend.model_row(members)

    return _stacked(map(row, models))


def _cohort_rows(cohort: Table, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The (C, R) cohort, as models or as tests."""

    def rows() -> Iterator[np.ndarray]:
        for key, entry in entries(cohort, "cohort vectors"):
            with located(f"{cohort.name}: key {key!r}"):
                row = convert(entry)
            yield row

    cohort.keys()  # it is read twice, and for a pipe this keeps a copy on disk
    return _stacked(rows())


def _model_sides(backend: VectorBackend, models: np.ndarray, cohort: Table, top: int) -> np.ndarray:
    """(K, 2) statistics of each model's scores against the cohort."""
    tests = _cohort_rows(cohort, backend.test_row)
    with located(cohort.name):
        return np.array([cohort_statistics(row_products(tests, row.astype(np.float64)), top) for row in models])


def _require_alike(sources: list[Recorded], any_relevance: bool) -> None:
    """Where nothing was trained on one relevance, enrolments and tests may differ in it on purpose."""
    for number, source in enumerate(sources):
        for earlier in sources[:number]:
            require_same(earlier, source, *(name for name in FIELDS if name != "relevance" or not any_relevance))
        if source.record.per_pair:
            raise InputError(f"{source.name}: expected one vector for each utterance, found one for each pair")
    if len(relevances := {source.record.relevance for source in sources} - {None}) > 1:
        log.warning("the vectors were adapted with different relevance factors: %s", relevances)


@all_or_nothing()
def score_vectors(
    backend: VectorBackend, models: str, vectors: str, trials: str, scores: str, *,
    spk2utt: str | None = None, num_utts: str | None = None, cohort: str | None = None, top: int | None = None,
    trained: Recorded | None = None,
) -> None:  # fmt: skip
    """Score each trial's model in the table `models` against its test in `vectors`, and write the file `scores`.

    `spk2utt` lists each model's utterances; or the table `num_utts` says how many each model is the mean of. With a
    `cohort` table the scores get adaptive S-norm, from each side's `top` highest cohort scores (0 for all). `trained`
    is the backend's model file, whose record the tables must match.
    """
    if top is not None and not cohort:
        raise InputError("--top needs --cohort")
    top = TOP if top is None else top
    enrolled, tests, wanted = open_vectors(models), open_vectors(vectors), read_pairs(trials)
    impostors = open_vectors(cohort) if cohort else None
    sources: list[Recorded] = [source for source in (trained, enrolled, tests, impostors) if source]
    _require_alike(sources, any_relevance=trained is None)
    matrix = model_rows(backend, enrolled, wanted.models, spk2utt, num_utts)
    tests.expect_columns(enrolled.columns, models)
    if impostors:
        impostors.expect_columns(enrolled.columns, models)
        model_sides = _model_sides(backend, matrix, impostors, top)
        cohort_models = _cohort_rows(impostors, lambda entry: backend.model_row([entry]))

    def scorer(entry: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        row = backend.test_row(entry)
        raw = row_products(matrix, row, chosen)
        if not impostors:
            return raw
        test_side = np.broadcast_to(cohort_statistics(row_products(cohort_models, row), top), (len(raw), 2))
        return normalise(raw, [model_sides[chosen], test_side])

    system = system_of(record=tests.record, model_relevance=enrolled.record.relevance, **backend.settings)
    system["cohort_top"] = top if cohort else "no cohort"
    save_scores(scores, wanted, score_trials(wanted, tests, scorer), system)
