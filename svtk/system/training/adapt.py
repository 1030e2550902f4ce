"""Adapting a system to unlabelled recordings, on the assumption that most pairs of them are two people.

The recordings become part of the calibration's domain. If their ratios against one another are higher than strangers'
should be, as on one kind of line or with one script, all ratios are lowered by the excess. They are never raised.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svtk.audio.utterances import Utterance
from svtk.errors import InputError
from svtk.jobs.pool import Pool
from svtk.system.calibration.evidence import gather
from svtk.system.calibration.fusion import Fusion
from svtk.system.sides import Side, compute_sides
from svtk.system.system import System

FEWEST, MOST = 15, 200  # recordings: fewer say too little of the strangers, and more add nothing
NEAR = 80  # the percentile of a recording's ratios that is a similar stranger's, even if its speaker has a fifth of all
USUAL = -2.0  # that percentile on clean dev audio; corpora on which too many impostors pass lie above it
ONE_VOICE = 3.0  # above any stranger's percentile on dev: such a recording has its speaker in many others
log = logging.getLogger(__name__)


def _adapted(system: System, models: np.ndarray, tests: np.ndarray, wide: bool) -> Fusion:
    """One band's calibration, adapted to K recordings as (K,) models and (K,) tests."""
    fusion, (rows, columns) = system.calibrations[wide], np.nonzero(~np.eye(len(models), dtype=bool))
    assert isinstance(fusion, Fusion)
    evidence = gather(system, models, tests, (rows, columns), wide)
    near = np.percentile(fusion.ratios(evidence, guarded=False)[0].reshape(len(models), -1), NEAR, axis=1)
    if (alike := int((near > ONE_VOICE).sum())) > len(near) / 3:
        raise InputError(
            f"expected recordings of many people, found that {alike} of {len(near)} sound like many of the others. "
            "Give recordings of at least ten different speakers"
        )
    excess = max(0.0, float(np.median(near)) - USUAL)
    log.info("%d recordings lower the ratios of the %s band by %.1f", len(near), "wide" if wide else "narrow", excess)
    linear = replace(fusion.linear, offset=fusion.linear.offset - excess)
    return replace(fusion, linear=linear, domain=fusion.domain.including(fusion.within_durations(evidence.sides[0])))


def adapt_to_records(system: System, models: np.ndarray, tests: np.ndarray) -> System:
    """The system, adapted to K recordings with speech, as (K,) models and (K,) tests."""
    calibrations = list(system.calibrations)
    for wide, usable in enumerate([models["seconds"] > 0, models["wide"] > 0][: len(calibrations)]):
        if usable.sum() >= FEWEST:
            calibrations[wide] = _adapted(system, models[usable], tests[usable], bool(wide))
        elif usable.any():
            log.warning(
                "the wide band is not adapted: that needs %d wide-band recordings, not %d", FEWEST, usable.sum()
            )
    return replace(system, calibrations=tuple(calibrations))


def adapt_system(system: System, utterances: Sequence[Utterance], pool: Pool) -> System:
    """The system, adapted to an even sample of these recordings. Copies count once, and those without speech not."""
    if not (system.calibrations and all(isinstance(each, Fusion) for each in system.calibrations)):
        raise InputError("this system has no calibration that can be adapted: run svtk calibrate-system on it first")
    chosen = list(dict.fromkeys(utterances))[:: 1 + (len(utterances) - 1) // MOST] if utterances else []
    sides = [Side(each.source.path, enrolled, (each,)) for enrolled in (True, False) for each in chosen]
    records, faults, digests = compute_sides(system, sides, pool, lenient=True)[:3] if chosen else (np.empty(0), [], {})
    for fault in faults[::2]:
        log.warning("%s; it is left out", fault)
    rows = list({digests[each]: row for row, each in enumerate(chosen) if records[row]["seconds"]}.values())
    if len(rows) < FEWEST:
        raise InputError(f"expected at least {FEWEST} different recordings with speech, found {len(rows)}")
    return adapt_to_records(system, records[rows], records[len(chosen) :][rows])
