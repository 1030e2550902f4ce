"""Training a system: UBMs on a sample of crops, the statistics of all crops, then the branches."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svtk.corpus.checks.overlap import fingerprints
from svtk.corpus.dataset import DataSet
from svtk.corpus.sessions import Session, list_sessions
from svtk.errors import InputError, located
from svtk.gmm import training
from svtk.gmm.statistics import accumulate
from svtk.io.scratch import scratch_directory
from svtk.jobs.pool import Pool
from svtk.network.inputs import RATE
from svtk.network.onnx_file import load_network
from svtk.seeding import generator
from svtk.system.analysers import CovarianceAnalyser, GmmAnalyser
from svtk.system.branches.cohort import Cohort
from svtk.system.protocols import Branch
from svtk.system.system import System
from svtk.system.training.branches import Trainable, make_cohort, remove_channels, train_branch
from svtk.system.training.crops import crop_features, in_batches, is_wide, share_out
from svtk.system.training.design import Design
from svtk.system.training.network import POLICY, NetworkDesign, add_network

TASK = 100  # crops in one task
UBM_STEP = 20  # milliseconds between the frames that a UBM learns from, since neighbours add little
UBM_FRAMES_A_SECOND = 35  # of audio, which is not all speech
log = logging.getLogger(__name__)


class _Task(NamedTuple):
    crops: str  # their name in the design
    analysers: list[str]
    sessions: list[Session]
    number: int


def _tasks(
    design: Design, sessions: list[Session], needs: set[tuple[str, str]], seconds: float = np.inf
) -> list[_Task]:
    """The work for these (crops, analyser) pairs. Each crop is made once, for all analysers that need it."""
    tasks: list[_Task] = []
    for crops, (policy, settings) in design.crops.items():
        if analysers := [name for name in design.analysers if (crops, name) in needs]:
            for batch in in_batches(share_out(sessions, policy, settings, seconds), TASK):
                tasks.append(_Task(crops, analysers, batch, len(tasks)))
    return tasks


def _features(design: Design, task: _Task) -> Iterator[tuple[str, str, np.ndarray]]:
    """The analyser, the class and the frames of each crop that an analyser can use."""
    front_ends = [design.analysers[name][0] for name in task.analysers]
    for session in task.sessions:
        rng = generator(design.general.seed, f"{task.crops} {session.name}")
        for label, found in crop_features(
            session, design.crops[task.crops][0], front_ends, design.general.detector, rng
        ):
            yield from (
                (name, label, each) for name, each in zip(task.analysers, found, strict=True) if each is not None
            )


def _mostly_wide(sessions: list[Session], rate: int, detector: str) -> bool:
    """Whether at least half of the sessions could train an analyser at this rate."""
    return bool(np.mean([is_wide(each, rate, detector) for each in sessions[:: max(1, len(sessions) // 20)]]) >= 0.5)


def _without_wide_band(design: Design, sessions: list[Session]) -> Design:
    """The design, less its wide-band analysers if under half of the sessions could train them."""
    rates = {front_end.sample_rate for front_end, _ in design.analysers.values()}
    if len(rates) == 1 or _mostly_wide(sessions, max(rates), design.general.detector):
        return design
    log.info("the audio has only the telephone band, so the wide-band branches are left out")
    kept = {name: each for name, each in design.analysers.items() if each[0].sample_rate == min(rates)}
    return replace(design, analysers=kept, branches={n: b for n, b in design.branches.items() if b.analyser in kept})


def _sample_frames(design: Design, task: _Task) -> list[tuple[str, np.ndarray]]:
    steps = {name: max(1, round(UBM_STEP / design.analysers[name][0].frame_shift)) for name in task.analysers}
    return [(name, frames[:: steps[name]].copy()) for name, _, frames in _features(design, task)]


def _train_analyser(design: Design, task: tuple[str, list[np.ndarray]]) -> Trainable:
    name, crops = task
    front_end, settings = design.analysers[name]
    with located(f"the analyser {name!r}"):
        if not crops:
            raise InputError("expected speech to train on, found none")
        frames = np.concatenate(crops)
        if settings.statistics == "covariance":
            values, axes = np.linalg.eigh((frames.T @ frames).astype(np.float64) / len(frames))
            return CovarianceAnalyser(front_end, axes / np.sqrt(values + 1e-6 * values[-1]) @ axes.T)
        gmm = training.initialise(frames[:: max(1, len(frames) // (500 * settings.num_gauss))], settings.num_gauss, 3)
    for _ in range(settings.ubm_passes):
        gmm = training.update(gmm, accumulate(gmm, [frames]))
    return GmmAnalyser(front_end, gmm)


def _train_analysers(design: Design, sessions: list[Session], pool: Pool) -> dict[str, Trainable]:
    needs = {(settings.crops, name) for name, (_, settings) in design.analysers.items()}
    seconds = max(settings.ubm_frames for _, settings in design.analysers.values()) / UBM_FRAMES_A_SECOND
    frames: dict[str, list[np.ndarray]] = {name: [] for name in design.analysers}
    for found in pool.map(
        partial(_sample_frames, design), _tasks(design, sessions, needs, seconds), "batches of crops"
    ):
        for name, each in found:
            frames[name].append(each)
    return dict(zip(frames, pool.map(partial(_train_analyser, design), list(frames.items()), "analysers"), strict=True))


def _prefix(design: Design, crops: str, analyser: str) -> str:
    return f"{list(design.crops).index(crops)}-{list(design.analysers).index(analyser)}"


def _write_statistics(design: Design, analysers: dict[str, Trainable], folder: Path, task: _Task) -> None:
    found: dict[str, list[tuple[str, np.ndarray]]] = {}
    for name, label, frames in _features(design, task):
        statistics = analysers[name].statistics([analysers[name].of_frames(frames)])[0]
        # Half precision would lose a covariance's small eigenvalues, and overflow on a long crop's scatter.
        precision = np.float16 if isinstance(analysers[name], GmmAnalyser) else np.float32
        found.setdefault(name, []).append((label, statistics.astype(precision)))
    for name, rows in found.items():
        classes, stacked = zip(*rows, strict=True)
        np.savez(folder / f"{_prefix(design, task.crops, name)}-{task.number:06d}", classes=classes, statistics=stacked)


def _train_branch(
    design: Design, analysers: dict[str, Trainable], folder: Path, name: str
) -> tuple[Branch, Cohort | None]:
    settings = design.branches[name]

    def read(crops: str, key: str) -> np.ndarray:
        if not (paths := sorted(folder.glob(f"{_prefix(design, crops, settings.analyser)}-*.npz"))):
            raise InputError(f"expected speech in the crops {crops!r}, found none")
        return np.concatenate([np.load(path)[key] for path in paths])

    with located(f"the branch {name!r}"):
        material = read(settings.crops, "statistics"), read(settings.crops, "classes")
        branch = train_branch(settings, analysers[settings.analyser], *material)
        if settings.channel_crops:
            branch = remove_channels(settings, branch, read(settings.channel_crops, "statistics"))
        return branch, make_cohort(settings, branch, read("cohort", "statistics")) if settings.cohort else None


def train_system(data: DataSet, design: Design, pool: Pool) -> System:
    """An uncalibrated system. The result does not depend on the number of jobs."""
    general = design.general
    network = load_network(None if general.network == "shipped" else general.network) if general.network else None
    system = System((), (), (), general.detector, synthetic=general.synthetic, trained_on=fingerprints(data))
    if design.branches:
        system = _with_gmm_branches(system, data, design, pool)
    if network:
        sounds = design.augmentation
        policy = replace(POLICY, noise_folder=sounds.noise_folder, room_folder=sounds.room_folder)
        system = add_network(system, network, data, policy, NetworkDesign(seed=general.seed), pool)
    return system


def _with_gmm_branches(system: System, data: DataSet, design: Design, pool: Pool) -> System:
    with located(data.name):
        sessions = list_sessions(data, design.general.seed)
    design = _without_wide_band(design, sessions)
    analysers = _train_analysers(design, sessions, pool)
    tasks = _tasks(design, sessions, {(crops, b.analyser) for b in design.branches.values() for crops in b.needs()})
    crops, speakers = sum(each.crops for task in tasks for each in task.sessions), {each.speaker for each in sessions}
    log.info("%d crops from %d speakers", crops, len(speakers))
    with scratch_directory(pool.scratch_folder(), ".svtk-statistics-") as folder:
        shared = design, analysers, folder
        list(pool.map(partial(_write_statistics, *shared), tasks, "batches of crops"))
        trained = list(pool.map(partial(_train_branch, *shared), list(design.branches), "branches"))
    # A job returns its own copy of an analyser, and branches must share the one.
    branches = tuple(
        replace(branch, analyser=analysers[settings.analyser])  # type: ignore[type-var]
        for (branch, _), settings in zip(trained, design.branches.values(), strict=True)
    )
    rates = {analyser.rate for analyser in analysers.values()}
    # A network needs no GMM beside it to hear the wide band.
    widened = design.general.network and max(rates) < RATE and _mostly_wide(sessions, RATE, design.general.detector)
    two_bands = len(rates) > 1 or bool(widened)
    cohorts = tuple(cohort for _, cohort in trained)
    return replace(system, branches=branches, cohorts=cohorts, two_bands=two_bands)
