"""Training ISV and JFA, and scoring with them. Each table may hold features or their statistics."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from svtk.errors import located
from svtk.io.files import all_or_nothing
from svtk.io.provenance import digest, require_same
from svtk.io.score_record import SystemRecord, system_of
from svtk.io.trials import read_pairs
from svtk.ivector import factor_training
from svtk.ivector.factors import FactorModel
from svtk.ivector.training import Rows
from svtk.models.factors import factor_arrays, load_factor_model, save_factor_model
from svtk.models.ubm import load_ubm
from svtk.stages.ivector.statistics import StatisticsTable
from svtk.stages.speakers import label_keys
from svtk.stages.trial_loops import LONG_ROW, model_rows, row_products, save_scores, score_trials

log = logging.getLogger(__name__)


@all_or_nothing()
def _train(
    ubm: str, feats: str, model: str, utt2spk: Sequence[str], train: Callable[[Rows, list[str]], FactorModel]
) -> None:
    source = StatisticsTable(feats, load_ubm(ubm))
    labels = label_keys(source.table.keys(), utt2spk)
    with source.rows() as rows, located(utt2spk[-1]):
        trained = train(rows, labels)
    save_factor_model(model, trained, source.record)
    ranks = f"{trained.channels.rank} channel" + (f" and {trained.voices.rank} voice" if trained.voices else "")
    log.info("%s directions from %d sessions of %d speakers", ranks, len(labels), len(set(labels)))


def train_isv(
    ubm: str, feats: str, model: str, *, utt2spk: Sequence[str], channel_rank: int | None = None,
    relevance: float = 4.0, num_iters: int = 10,
) -> None:  # fmt: skip
    """Write an ISV model. Each entry of `feats` is a session, and the files `utt2spk` give its speaker."""
    train = partial(factor_training.train_isv, channel_rank=channel_rank, relevance=relevance, passes=num_iters)
    _train(ubm, feats, model, utt2spk, train)


def train_jfa(
    ubm: str, feats: str, model: str, *, utt2spk: Sequence[str], voice_rank: int | None = None,
    channel_rank: int | None = None, relevance: float = 4.0, num_iters: int = 10, train_diagonal: bool = False,
) -> None:  # fmt: skip
    """Write a JFA model, from the same inputs as `train_isv`."""

    def train(rows: Rows, labels: list[str]) -> FactorModel:
        return factor_training.train_jfa(rows, labels, voice_rank, channel_rank, relevance, num_iters, train_diagonal)

    _train(ubm, feats, model, utt2spk, train)


@dataclass(frozen=True)
class LinearScoring:
    """ISV or JFA, as a VectorBackend over the entries of two tables."""

    kind: str
    model: FactorModel
    enrolled: StatisticsTable
    tests: StatisticsTable

    @property
    def settings(self) -> SystemRecord:
        """What names this system in a score file's record."""
        return {"method": self.kind, "model": digest(*factor_arrays(self.model).values())}

    def model_row(self, members: Sequence[np.ndarray]) -> np.ndarray:
        """The speaker's offset. Each member is one session."""
        return self.model.enroll(np.stack(list(map(self.enrolled.of_entry, members))))

    def test_row(self, entry: np.ndarray) -> np.ndarray:
        """The test's statistics for each frame, without its channel."""
        row = self.model.compensate(self.tests.of_entry(entry)[None])[0]
        return row if len(row) > LONG_ROW else row.astype(np.float64)  # as the models' rows are: float32 is far faster


@all_or_nothing()
def score_factors(
    kind: str, ubm: str, model: str, models: str, feats: str, trials: str, scores: str, *, spk2utt: str | None = None
) -> None:
    """Write each trial's linear score, under a `model` of the `kind` "isv" or "jfa".

    The table `models` has the enrolments: an entry for each model, or with `spk2utt` for each of its sessions.
    """
    background, loaded, wanted = load_ubm(ubm), load_factor_model(model, kind), read_pairs(trials)
    require_same(background, loaded, "ubm")
    enrolled, tests = StatisticsTable(models, background), StatisticsTable(feats, background)
    for first, second in ((loaded, enrolled), (loaded, tests), (enrolled, tests)):
        require_same(first, second, "front_end")
    backend = LinearScoring(kind, loaded.model, enrolled, tests)
    offsets = model_rows(backend, enrolled.table, wanted.models, spk2utt, None)
    values = score_trials(wanted, tests.table, lambda test, rows: row_products(offsets, backend.test_row(test), rows))
    save_scores(scores, wanted, values, system_of(record=loaded.record, **backend.settings))
