"""Training a system: UBMs on a sample of crops, the statistics of all crops, then the branches."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from svtk.corpus.dataset import DataSet
from svtk.errors import InputError, located
from svtk.gmm import training
from svtk.gmm.statistics import accumulate
from svtk.jobs.pool import Pool
from svtk.system.analysers import GmmAnalyser
from svtk.system.cohort import Cohort
from svtk.system.protocols import Branch
from svtk.system.system import System
from svtk.system.training.branches import train_branch
from svtk.system.training.crops import Session, crop_features, is_wide, plan_sessions
from svtk.system.training.design import Design

TASK = 150  # crops in one task
FRAMES_PER_CROP = 300  # that a UBM takes: neighbouring frames add little
log = logging.getLogger(__name__)


def _batches(sessions: Sequence[Session]) -> list[list[Session]]:
    numbered = zip(np.cumsum([session.crops for session in sessions]) // TASK, sessions, strict=True)
    return [[session for _, session in batch] for _, batch in groupby(numbered, lambda pair: pair[0])]


def _crops(design: Design, sessions: list[Session], seed: int) -> Iterator[tuple[str, list[np.ndarray | None]]]:
    front_ends = [front_end for front_end, _ in design.analysers.values()]
    for session in sessions:
        yield from crop_features(session, design.augmentation, front_ends, design.general.detector, seed)


def _without_wide_band(design: Design, sessions: list[Session]) -> Design:
    """The design, less its wide-band analysers if under half of the sessions could train them."""
    rates = {front_end.sample_rate for front_end, _ in design.analysers.values()}
    sample = sessions[:: max(1, len(sessions) // 20)]
    if len(rates) == 1 or np.mean([is_wide(each, max(rates), design.general.detector) for each in sample]) >= 0.5:
        return design
    log.info("the audio has only the telephone band, so the wide-band branches are left out")
    kept = {name: each for name, each in design.analysers.items() if each[0].sample_rate == min(rates)}
    return replace(design, analysers=kept, branches={n: b for n, b in design.branches.items() if b.analyser in kept})


def _sample_frames(design: Design, sessions: list[Session]) -> list[list[np.ndarray]]:
    crops = [frames for _, frames in _crops(design, sessions, design.general.seed + 1)]
    return [
        [each[:: -(-len(each) // FRAMES_PER_CROP)] for frames in crops if (each := frames[place]) is not None]
        for place in range(len(design.analysers))
    ]


def _train_ubm(design: Design, task: tuple[str, list[np.ndarray]]) -> GmmAnalyser:
    name, crops = task
    front_end, settings = design.analysers[name]
    with located(f"the analyser {name!r}"):
        if not crops:
            raise InputError("expected speech to train on, found none")
        frames = np.concatenate(crops)
        gmm = training.initialise(frames[:: max(1, len(frames) // (600 * settings.num_gauss))], settings.num_gauss, 3)
    for _ in range(settings.ubm_passes):
        gmm = training.update(gmm, accumulate(gmm, [frames]))
    return GmmAnalyser(front_end, gmm)


def _write_statistics(
    design: Design, analysers: list[GmmAnalyser], folder: Path, task: tuple[int, list[Session]]
) -> None:
    found: list[list[tuple[str, np.ndarray]]] = [[] for _ in analysers]
    for label, features in _crops(design, task[1], design.general.seed):
        for analyser, frames, rows in zip(analysers, features, found, strict=True):
            if frames is not None:
                rows.append((label, analyser.statistics([analyser.of_frames(frames)])[0].astype(np.float16)))
    for place, rows in enumerate(found):
        if rows:
            classes, statistics = zip(*rows, strict=True)
            np.savez(folder / f"{place}-{task[0]:06d}.npz", classes=classes, statistics=statistics)


def _train_branch(
    design: Design, analysers: list[GmmAnalyser], folder: Path, name: str
) -> tuple[Branch, Cohort | None]:
    place = list(design.analysers).index(design.branches[name].analyser)
    parts = [dict(np.load(path)) for path in sorted(folder.glob(f"{place}-*.npz"))]
    with located(f"the branch {name!r}"):
        if not parts:
            raise InputError("expected speech to train on, found none")
        statistics, classes = (np.concatenate([part.pop(key) for part in parts]) for key in ("statistics", "classes"))
        return train_branch(design.branches[name], analysers[place], statistics, classes, design.general.seed)


def train_system(data: DataSet, design: Design, pool: Pool) -> System:
    """An uncalibrated system. The result does not depend on the number of jobs."""
    with located(data.name):
        sessions = plan_sessions(data, design)
    design = _without_wide_band(design, sessions)
    total = sum(session.crops for session in sessions)
    log.info("%d crops from %d speakers", total, len({session.speaker for session in sessions}))

    share = min(1, max(ubm.ubm_frames for _, ubm in design.analysers.values()) / FRAMES_PER_CROP / total)
    counts = np.diff(np.round(np.cumsum([0, *(session.crops for session in sessions)]) * share)).astype(int).tolist()
    few = [replace(s, crops=n, utterances=s.utterances[: 2 * n]) for s, n in zip(sessions, counts, strict=True) if n]
    samples = list(pool.map(partial(_sample_frames, design), _batches(few), "batches of crops for the UBMs"))
    frames = [(name, [each for batch in samples for each in batch[n]]) for n, name in enumerate(design.analysers)]
    analysers = list(pool.map(partial(_train_ubm, design), frames, "UBMs"))
    del samples, frames

    with tempfile.TemporaryDirectory(
        prefix=".svtk-statistics-", dir=pool.scratch or ("." if pool.cmd else None)
    ) as name:
        shared = design, analysers, Path(name).absolute()
        list(pool.map(partial(_write_statistics, *shared), list(enumerate(_batches(sessions))), "batches of crops"))
        trained = list(pool.map(partial(_train_branch, *shared), list(design.branches), "branches"))
    # A job returns its own copy of an analyser, and branches must share the one.
    by_name = dict(zip(design.analysers, analysers, strict=True))
    branches = tuple(
        replace(branch, analyser=by_name[settings.analyser])  # type: ignore[type-var]
        for (branch, _), settings in zip(trained, design.branches.values(), strict=True)
    )
    two_bands = len({analyser.rate for analyser in analysers}) > 1
    cohorts = tuple(cohort for _, cohort in trained)
    return System(branches, cohorts, (), design.general.detector, two_bands, design.general.synthetic)
