"""What a calibration is told of a trial: the branches' scores, and each side's quality measures."""

from typing import NamedTuple

import numpy as np

from svtk.frontend.channel import MEASURES, NARROW_MEASURES
from svtk.system.branches.network import EmbeddingBranch
from svtk.system.ensemble import Ensemble

Pairs = tuple[np.ndarray, np.ndarray]  # N trials, as (N,) rows of models and (N,) rows of tests


class Evidence(NamedTuple):
    """What is known of N trials in one band."""

    scores: np.ndarray  # (N, branches)
    sides: np.ndarray  # (2, N, Q) the quality measures of the model and of the test; the first is the log seconds

    def take(self, rows: np.ndarray | slice) -> "Evidence":
        """Some of the trials."""
        return Evidence(self.scores[rows], self.sides[:, rows])


def branch_scores(system: Ensemble, models: np.ndarray, tests: np.ndarray, pairs: Pairs, wide: bool) -> np.ndarray:
    """(N, branches) scores of the branches that serve this band."""
    return system.branch_scores(system.used(wide), models, tests, pairs)


def side_measures(system: Ensemble, sides: np.ndarray, wide: bool) -> np.ndarray:
    """(K, Q): the log seconds of speech, the channel's measures, each analyser's fit and each cohort's mean score.

    What lies above 4 kHz is left out for the narrow band, since only one side may have it.
    """
    used = system.used(wide)
    places = sorted({system.analysers.index(system.branches[number].analyser) for number in used})
    fit, cohort = sides["fit"][:, places], sides["cohort"][:, [n for n in used if system.cohorts[n]], 0]
    seconds = np.maximum(sides["seconds"], 1e-3)  # a side without speech has 0, and is in no trial
    channel = sides["channel"] if system.measures else np.zeros((len(sides), len(MEASURES)))
    channel = channel[:, : None if wide else NARROW_MEASURES]
    return np.column_stack([np.log(seconds), channel, *fit.swapaxes(0, 1), cohort]).astype(float)


def gather(system: Ensemble, models: np.ndarray, tests: np.ndarray, pairs: Pairs, wide: bool) -> Evidence:
    """The evidence of N trials in one band."""
    sides = [qualities(system, own, wide)[rows] for own, rows in zip((models, tests), pairs, strict=True)]
    return Evidence(branch_scores(system, models, tests, pairs, wide), np.array(sides))


def qualities(system: Ensemble, sides: np.ndarray, wide: bool) -> np.ndarray:
    """(K, Q): `side_measures`, and then 1 for a side with sound above the telephone band."""
    return np.column_stack([side_measures(system, sides, wide), sides["wide"]])


def _fit_columns(system: Ensemble, wide: bool) -> np.ndarray:
    """The columns of `qualities` that hold the analysers' fit and the cohorts' scores."""
    count = side_measures(system, np.zeros(0, system.side_type), wide).shape[1]
    return np.arange(1 + (len(MEASURES) if wide else NARROW_MEASURES), count)


def quality_names(system: Ensemble, wide: bool) -> list[str]:
    """What each column of `qualities` tells of, in a user's words."""
    fit = ["voices or words"] * len(_fit_columns(system, wide))
    return ["amount of speech", *MEASURES[: None if wide else NARROW_MEASURES], *fit, "bandwidth"]


class Roles(NamedTuple):
    """What a calibration must know of the columns of its evidence."""

    fused: np.ndarray  # the columns of `qualities` that enter the LLR and the domain
    secondary: np.ndarray  # (branches,) whether a branch stands beside a network, and is not one


def roles(system: Ensemble, wide: bool) -> Roles:
    """The channel's measures only name what is strange: a calibration that used them learnt dev's microphones."""
    networks = np.array([isinstance(system.branches[number], EmbeddingBranch) for number in system.used(wide)])
    return Roles(_fit_columns(system, wide), ~networks & networks.any())
