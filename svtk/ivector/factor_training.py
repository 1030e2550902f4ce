"""Training ISV and JFA models, with the i-vector extractor's EM. `factors.py` has the notation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtk.errors import InputError
from svtk.ivector.extractor import BLOCK, Extractor
from svtk.ivector.factors import FactorModel, diagonal_offsets, subspace_offsets, without, without_channels
from svtk.ivector.training import Rows, em_pass, start_from_pca, train_extractor

CHANNEL_RANK, VOICE_RANK = 100, 300  # the most that a rank is by default
EXAMPLES_A_DIRECTION = 5  # a default rank leaves at least this many


@dataclass(frozen=True, eq=False)
class _Residuals:
    """`Rows` of the sessions' statistics, each about its own speaker's means."""

    sessions: Rows
    speakers: np.ndarray  # (N,) each session's row of `offsets`
    offsets: np.ndarray  # (S, M, D)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sessions.shape

    def __getitem__(self, rows: slice, /) -> np.ndarray:
        return without(self.sessions[rows], self.offsets[self.speakers[rows]])


def _pooled(sessions: Rows, speakers: np.ndarray, channels: Extractor | None = None) -> np.ndarray:
    """(S, M, D + 1) sums over each speaker's sessions. With `channels`, each session first loses its U x."""
    sums = np.zeros((speakers.max() + 1, *sessions.shape[1:]), np.float32)
    for start in range(0, len(speakers), BLOCK):
        rows = slice(start, start + BLOCK)
        block = without_channels(channels, sessions[rows]) if channels else sessions[rows]
        for speaker, session in zip(speakers[rows], block, strict=True):
            sums[speaker] += session
    return sums


def _rank(given: int | None, usual: int, examples: int, sessions: Rows, unit: str) -> int:
    """The rank of a subspace that is learnt from this many examples. `unit` names them."""
    if (given or 1) > examples:
        raise InputError(f"a rank of {given or 1} needs at least as many {unit}, found {examples}")
    dimensions = sessions.shape[1] * (sessions.shape[2] - 1)
    return given or max(1, min(usual, min(examples, dimensions) // EXAMPLES_A_DIRECTION))


def _prepare(
    sessions: Rows, labels: Sequence[str], channel_rank: int | None, relevance: float
) -> tuple[np.ndarray, int, np.ndarray]:
    """Each session's speaker as a number (N,), the rank of U, and ISV's (M, D) d."""
    names, speakers = np.unique(labels, return_inverse=True)
    rank = _rank(channel_rank, CHANNEL_RANK, len(labels) - len(names), sessions, "sessions beyond each speaker's first")
    return speakers, rank, np.full((sessions.shape[1], sessions.shape[2] - 1), relevance**-0.5, np.float32)


def train_isv(
    sessions: Rows, labels: Sequence[str], channel_rank: int | None, relevance: float, passes: int
) -> FactorModel:
    """From (N, M, D + 1) statistics and their speakers. Each pass enrols the speakers, and fits U to what is left."""
    speakers, rank, diagonal = _prepare(sessions, labels, channel_rank, relevance)

    def residuals(channels: Extractor | None) -> Rows:
        return _Residuals(sessions, speakers, diagonal_offsets(diagonal, _pooled(sessions, speakers, channels)))

    channels = start_from_pca(residuals(None), rank)
    for number in range(1, passes + 1):
        channels = em_pass(channels, residuals(channels), number)
    return FactorModel(channels, diagonal)


def update_diagonal(diagonal: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    """One EM step for (M, D) d, from (S, M, D + 1) speakers' statistics: sum f E[z] / sum n E[z^2]."""
    first, counts = pooled[..., :-1], pooled[..., -1:]
    variances = 1 / (1 + counts * diagonal**2)
    means = variances * diagonal * first
    weight = (counts * (variances + means**2)).sum(0)
    return np.divide((first * means).sum(0), weight, out=diagonal.copy(), where=weight > 1e-6)


def train_jfa(
    sessions: Rows, labels: Sequence[str], voice_rank: int | None, channel_rank: int | None, relevance: float,
    passes: int, train_diagonal: bool = False,
) -> FactorModel:  # fmt: skip
    """V from the speakers' pooled statistics, then U from what V y leaves, and then d from what both leave.

    d stays ISV's unless `train_diagonal`. V fits a few speakers so well that EM would leave d too small for any other.
    """
    speakers, rank, diagonal = _prepare(sessions, labels, channel_rank, relevance)
    pooled = _pooled(sessions, speakers)
    voices = train_extractor(pooled, _rank(voice_rank, VOICE_RANK, len(pooled), sessions, "speakers"), passes)
    residuals = _Residuals(sessions, speakers, subspace_offsets(voices, pooled))
    channels = train_extractor(residuals, rank, passes)
    if train_diagonal:
        pooled = _pooled(residuals, speakers, channels)
        for _ in range(passes):
            diagonal = update_diagonal(diagonal, pooled)
    return FactorModel(channels, diagonal, voices)
