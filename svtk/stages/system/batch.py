"""Stages that make a system folder, and score a data directory with one."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from svtk.audio.utterances import Utterance
from svtk.augment.policy import Policy
from svtk.corpus.checks import leaks
from svtk.corpus.dataset import DataSet, load_data_dir
from svtk.corpus.problems import Problems
from svtk.corpus.synthetic import is_synthetic
from svtk.errors import InputError, some
from svtk.io.files import all_or_nothing, note_input
from svtk.io.text import write_lines
from svtk.io.trials import write_scores
from svtk.jobs.pool import Pool
from svtk.system.branches.network import EmbeddingBranch
from svtk.system.calibration.fusion import FitSettings
from svtk.system.folder import load_system, refuse_network, system_digest, system_folder
from svtk.system.sides import compute_sides, sides_of
from svtk.system.store.store import Store
from svtk.system.summed import VoiceTrials
from svtk.system.system import System
from svtk.system.training import calibrate, train
from svtk.system.training.design import read_design
from svtk.system.verdict import Doubt

TRIALS_AT_ONCE = 1 << 18
IN_PROCESS = Pool()
CALIBRATION_POLICY = Policy(codec_share=0.4)
CHANNELS = 120  # of a calibration: half as many take half as long, but raise the Cllr by several per cent
log = logging.getLogger(__name__)


def load_with_audio(folder: str) -> DataSet:
    """A data directory in which every id that is used has audio."""
    data = load_data_dir(folder)
    models = data.trials.models if data.trials else list(data.models)
    if unknown := [model for model in models if model not in data.models]:
        raise InputError(f"{folder}: no enrolment in spk2utt for the model {some(unknown)}")
    if unknown := sorted(data.used_by(models, data.trials).difference(data.utterance_ids())):
        raise InputError(f"{folder}: no audio for the utterance {some(unknown)}")
    return data


def _refuse_leaks(data: DataSet, digests: Mapping[Utterance, str] | None = None) -> None:
    """Refuse a model that is tested on its own enrolment, or that holds the same audio twice.

    The files show most such cases before any work is done. The `digests` of the decoded samples also show a copy in
    another format.
    """
    problems = Problems()
    if digests is None:
        leaks.check_leaks([data], problems)
    elif data.trials:
        used = data.used_by(data.trials.models, data.trials)
        leaks.check_enrolments(data, {key: digests.get(data.utterance(key), key) for key in used}, problems)
    problems.check()


def _marked(system: System, data: DataSet) -> System:
    """The system, marked as synthetic if it has just learnt from synthetic voices."""
    return replace(system, synthetic=True) if is_synthetic(data) else system


def system_or_stores(path: str | None) -> System:
    """The system in a folder, the one that a store holds, or with no path the bundled one."""
    refuse_network(path or "")
    return Store(note_input(path)).system if path and os.path.isfile(path) else load_system(path)


def diarizer_for(system: System) -> System:
    """The system that finds voices for this one: itself, unless its ratios do not hold for a few seconds of speech."""
    if system.weighs:
        return system
    log.info("this system cannot tell voices apart in a few seconds, so the bundled one finds them")
    return load_system()


def train_system(
    design: str, data: str, folder: str, *, overrides: Sequence[str] = (), pool: Pool = IN_PROCESS
) -> None:
    """Train the design in the TOML file `design` on a data directory, whose models are its speakers' sessions."""
    plan, dataset = read_design(design, overrides), load_with_audio(data)
    with system_folder(folder) as save:
        save(_marked(train.train_system(dataset, plan, pool), dataset))


def calibrated(
    system: System, sets: Sequence[DataSet], policy: Policy, channels: int, seed: int, settings: FitSettings, pool: Pool
) -> calibrate.Calibrated:
    """The system, calibrated on sets whose trials have no leaks."""
    for dataset in sets:
        _refuse_leaks(dataset)
    result = calibrate.calibrate_system(system, sets, policy, channels, seed, settings, pool)
    return replace(result, system=reduce(_marked, sets, result.system))


def calibrate_system(
    system: str | None,
    data: Sequence[str],
    new: str,
    *,
    policy: Policy = CALIBRATION_POLICY,
    channels: int = CHANNELS,
    seed: int = 0,
    settings: FitSettings | None = None,
    trial_scores: str | None = None,
    check: bool = False,
    pool: Pool = IN_PROCESS,
) -> None:
    """Write a copy of the system that is calibrated on the labelled trials of some data directories.

    With `check`, only refuse trials that have too few speakers.
    """
    if check:
        calibrate.require_speakers(list(map(load_data_dir, data)))
        return
    loaded, sets = system_or_stores(system), list(map(load_with_audio, data))
    with all_or_nothing():
        with system_folder(new) as save:
            result = calibrated(loaded, sets, policy, channels, seed, settings or FitSettings(), pool)
            save(result.system)
        if trial_scores:
            write_lines(trial_scores, result.held_out())


def plain_branches(system: System) -> dict[bool, int]:
    """The number of the branch that is a network's plain cosine, for narrow pairs (False) and wide ones (True).

    It is empty for a system with no network. Of several networks, it has the one that was added last.
    """
    return {
        wide: number
        for wide in (False, True)
        for number in system.used(wide)
        if isinstance(branch := system.branches[number], EmbeddingBranch) and not branch.projection
    }


def apply_system(
    system: str | None,
    data: str,
    scores: str,
    *,
    raw: bool = False,
    allow_no_speech: bool = False,
    min_speech: float | None = None,
    network_scores: str | None = None,
    weigh: bool = True,
    summed: bool = False,
    pool: Pool = IN_PROCESS,
) -> None:
    """Score a data directory's trials, in their order. `network_scores` is for the plain cosines of its network.

    With `summed`, a test may hold several voices, and a target is anyone who speaks in it.
    """
    loaded, digest, dataset = load_system(system).without_notes(), system_digest(system), load_with_audio(data)
    plain = plain_branches(loaded)
    if network_scores and not plain:
        raise InputError("--network-scores needs a system with a network; svtk make-system makes one")
    if (trials := dataset.trials) is None:
        raise InputError(f"{data}: expected a file named trials, found none")
    if not (raw or loaded.calibrations):
        log.warning("the system has no calibration, so its scores are not likelihood ratios")
    _refuse_leaks(dataset)
    listed, diarizer = sides_of(dataset, trials.models, trials.tests, weigh, summed), loaded
    if summed:
        diarizer = diarizer_for(loaded)
    computed = compute_sides(loaded, listed, pool, min_speech, allow_no_speech, diarizer)
    sides, faults, digests, owners, doubts, greetings = computed
    _refuse_leaks(dataset, digests)
    for fault in faults:
        log.warning("%s; its trials get 0", fault)
    if unclear := [side.name for side, doubt in zip(listed, doubts, strict=True) if doubt == Doubt.CONVERSATION]:
        log.warning("it is unclear which voice is meant in %s, so those ratios are held below 0", some(unclear))
    count = len(trials.models)
    models, tests, owners = sides[:count], sides[count:], owners[count:] - count
    keeping, greetings = greetings[:count], greetings[count:]
    rows = np.flatnonzero((models["seconds"][trials.model_index] > 0) & (tests["seconds"][trials.test_index] > 0))
    values, cosines, outside = np.zeros(len(trials)), np.zeros(len(trials)), 0
    for part in np.split(rows, range(TRIALS_AT_ONCE, len(rows), TRIALS_AT_ONCE)):
        voices = VoiceTrials.of((trials.model_index[part], trials.test_index[part]), owners)
        result = loaded.compare(models, tests, pairs := voices.pairs, raw)
        own_cosines = np.zeros(len(result.values))
        for wide, number in plain.items() if network_scores else ():
            own = result.wide == wide
            own_cosines[own] = loaded.branch_scores([number], models, tests, (pairs[0][own], pairs[1][own]))[:, 0]
        ratios = loaded.any_voice(voices, result.values, doubts[trials.model_index[part]], keeping, greetings).values
        values[part], cosines[part] = voices.highest(result.values) if raw else ratios, voices.highest(own_cosines)
        outside += int(voices.highest(result.outside).sum())
    if outside:
        log.warning(
            "%d of %d trials are unlike all that the system was calibrated on, so their ratios are held below 0. "
            "Adapt the system to this audio with adapt-system; --raw ranks all trials", outside, len(trials),
        )  # fmt: skip
    with all_or_nothing():
        record = {"method": "system", "system": digest, "raw": raw, "calibrated": bool(loaded.calibrations)}
        write_scores(scores, trials, values, record)
        if network_scores:
            write_scores(network_scores, trials, cosines, {"method": "system's network", "system": digest})
    log.info("%d trials done", len(trials))
