"""What a system tells its calibration of a trial."""

import numpy as np

from svtk.backend.quality import Observed
from svtk.frontend.channel import MEASURES, NARROW_MEASURES, OVERALL_MEASURES
from svtk.system.ensemble import Ensemble

BANDWIDTH, SHARED_SOUND = -1, -2


def _measures(system: Ensemble, wide: bool) -> int:
    """What lies above 4 kHz is kept from the narrow calibration, since only one side may have it."""
    return system.measures if wide else min(system.measures, NARROW_MEASURES)


def detailed_measures(system: Ensemble, wide: bool) -> range:
    """The columns of `qualities` that say too much of a speaker's own microphone to be fused with the scores."""
    return range(1 + OVERALL_MEASURES, 1 + _measures(system, wide))


def doubt(system: Ensemble, cause: int, wide: bool) -> str:
    """Why a ratio was shrunk, in a user's words. `cause` is a column of `qualities`, BANDWIDTH or SHARED_SOUND."""
    if cause == SHARED_SOUND:
        return "much of the likeness lies in a few sounds, as when one clock, animal or tune is in both recordings"
    names = "amount of speech", *MEASURES[: _measures(system, wide)]
    name = "bandwidth" if cause == BANDWIDTH else names[cause] if cause < len(names) else "sound"
    return f"a recording's {name} is unlike what the system was calibrated on"


def qualities(system: Ensemble, sides: np.ndarray, wide: bool) -> np.ndarray:
    """(K, Q): the log seconds of speech, the channel's measures, each analyser's fit and each cohort's mean."""
    used = system.used(wide)
    places = sorted({system.analysers.index(system.branches[number].analyser) for number in used})
    fit, cohort = sides["fit"][:, places], sides["cohort"][:, [n for n in used if system.cohorts[n]], 0]
    seconds = np.maximum(sides["seconds"], 1e-3)  # a side without speech has 0, and is in no trial
    channel = sides["channel"][:, : _measures(system, wide)]
    return np.column_stack([np.log(seconds), channel, *fit.swapaxes(0, 1), cohort]).astype(float)


def observe(
    system: Ensemble, models: np.ndarray, tests: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], wide: bool
) -> Observed:
    """All that the calibration of one band is told of N trials."""
    scores = np.column_stack([system.branch_scores(number, models, tests, pairs) for number in system.used(wide)])
    names = [f"channel{number}" for number in system.used(wide) if number in system.channel_branches]
    likeness = np.empty((len(scores), len(names)))
    for column, name in enumerate(names):
        likeness[:, column] = np.einsum("nk,nk->n", models[name][pairs[0]], tests[name][pairs[1]])
    known, unknown = qualities(system, models, wide)[pairs[0]], qualities(system, tests, wide)[pairs[1]]
    return Observed(scores, likeness, known, unknown)
