"""Whitening and PLDA, on vectors from any toolkit: training, adaptation, conversion and scoring."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svtk.backend import plda as two_covariance
from svtk.backend import whitening
from svtk.backend.plda import Plda
from svtk.errors import located
from svtk.io.files import all_or_nothing
from svtk.io.model_file import Loaded
from svtk.io.provenance import Record, digest, require_same
from svtk.models.plda import load_plda, load_plda_and_form, save_kaldi_plda, save_plda
from svtk.models.projection import save_projection
from svtk.stages.inputs import entries, open_vectors
from svtk.stages.speakers import label_keys
from svtk.stages.trial_loops import score_vectors

log = logging.getLogger(__name__)


def _read_vectors(specifiers: Sequence[str]) -> tuple[list[str], np.ndarray, Record]:
    """The (N, R) rows of these tables in the order of their keys, the key of each row, and the tables' record."""
    tables = [open_vectors(name) for name in specifiers]
    found: list[tuple[str, np.ndarray]] = []
    for table in tables:
        require_same(tables[0], table)
        if found:
            table.expect_columns(tables[0].columns, tables[0].name)
        for key, entry in entries(table, "vectors"):
            with located(table.name):
                whitening.require_small(entry.shape[-1])
            found += ((key, row) for row in np.atleast_2d(entry))
    found.sort(key=lambda pair: pair[0])
    return [key for key, _ in found], np.array([row for _, row in found]), tables[0].record


@all_or_nothing()
def train_whitening(vectors: Sequence[str], projection: str) -> None:
    """Write the projection that centres and whitens the vectors of these tables."""
    keys, matrix, record = _read_vectors(vectors)
    with located(vectors[0]):
        save_projection(projection, whitening.train_whitening(matrix), record)
    log.info("%d vectors done", len(keys))


@all_or_nothing()
def train_plda(
    vectors: Sequence[str], plda: str, *, utt2spk: Sequence[str], num_iters: int = 10, smoothing: float = 1.0
) -> None:
    """Write the PLDA model of these tables' vectors. The files `utt2spk` give each key's speaker."""
    keys, matrix, record = _read_vectors(vectors)
    labels = label_keys(keys, utt2spk)
    with located(utt2spk[-1]):
        model = two_covariance.train_plda(matrix, labels, num_iters, smoothing)
    save_plda(plda, model, record)
    log.info("%d vectors of %d speakers done", len(keys), len(set(labels)))


@all_or_nothing()
def adapt_plda(plda: str, vectors: str, adapted: str, **choices: float | bool | None) -> None:
    """Write the model adapted to the domain of the unlabelled `vectors`.

    `choices` are fields of `Adaptation`. Those that are absent or None are Kaldi's defaults for Kaldi's `plda` file,
    and those of `RAW_ADAPTATION` for ours.
    """
    loaded, is_kaldi = load_plda_and_form(plda)
    defaults = two_covariance.KALDI_ADAPTATION if is_kaldi else two_covariance.RAW_ADAPTATION
    given: dict[str, Any] = {name: value for name, value in choices.items() if value is not None}
    settings = defaults._replace(**given)
    keys, matrix, record = _read_vectors([vectors])
    require_same(loaded, Loaded(vectors, record, None))
    with located(vectors):
        model = two_covariance.adapt_plda(loaded.model, matrix, settings)
    save_plda(adapted, model, loaded.record if loaded.record.kind else record)
    used = " ".join(f"--{name.replace('_', '-')}={str(value).lower()}" for name, value in settings._asdict().items())
    log.info("%d vectors done, with %s", len(keys), used)


@all_or_nothing()
def convert_plda(plda: str, converted: str, *, to: str | None = None) -> None:
    """Write the model as `to`, "npz" or "kaldi". The default is npz if `converted` ends in .npz."""
    loaded = load_plda(plda)
    if to == "npz" or (to is None and converted.endswith(".npz")):
        save_plda(converted, loaded.model, loaded.record)
    else:
        save_kaldi_plda(converted, loaded.model)


@dataclass(frozen=True)
class PldaBackend:
    """PLDA, as a VectorBackend."""

    plda: Plda
    normalise: bool = True

    @property
    def settings(self) -> dict:
        """What names this system in a score file's record."""
        return {"method": "plda", "plda": digest(*vars(self.plda).values()), "normalise_length": self.normalise}

    def model_row(self, members: Sequence[np.ndarray]) -> np.ndarray:
        """Each member is one session. The rows of an entry are parts of one session, so they are averaged."""
        mean = np.mean([np.atleast_2d(member).mean(0, dtype=np.float64) for member in members], axis=0)
        return self.plda.model_terms(self.plda.transform(mean[None]), np.array([len(members)]), self.normalise)[0]

    def test_row(self, entry: np.ndarray) -> np.ndarray:
        """The mean of the rows' terms, so that their scores are averaged."""
        return self.plda.test_terms(self.plda.transform(np.atleast_2d(entry)), self.normalise).mean(0)


@all_or_nothing()
def score_plda(
    plda: str, models: str, vectors: str, trials: str, scores: str, *,
    spk2utt: str | None = None, num_utts: str | None = None, cohort: str | None = None, top: int | None = None,
    normalise_length: bool = True,
) -> None:  # fmt: skip
    """Write each trial's log-likelihood ratio. The other options are those of `score_vectors`."""
    loaded = load_plda(plda)
    backend = PldaBackend(loaded.model, normalise_length)
    score_vectors(
        backend,
        models,
        vectors,
        trials,
        scores,
        spk2utt=spk2utt,
        num_utts=num_utts,
        cohort=cohort,
        top=top,
        trained=loaded,
    )
