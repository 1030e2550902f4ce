"""Calibrating a system on a labelled dev set."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from svtk.augment.policy import Policy
from svtk.backend.quality import Observed, QualityCalibration, train_quality_calibration
from svtk.corpus.dataset import DataSet
from svtk.errors import InputError, located
from svtk.frontend.channel import MEASURES
from svtk.jobs.pool import Pool
from svtk.metrics.bootstrap import MIN_SPEAKERS
from svtk.metrics.detection import require_both_classes
from svtk.metrics.speakers import Speakers
from svtk.system.branches.network import NetworkAnalyser
from svtk.system.calibration import shared_sounds
from svtk.system.calibration.evidence import detailed_measures, observe
from svtk.system.sides import compute_sides
from svtk.system.system import SHORTEST_SPEECH, System
from svtk.system.training.conditions import MadeTrials, make_trials

MIN_TRIALS = 50  # of each class, among those that are made
FOLDS = 3
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one calibration is fitted on: N of the made trials."""

    rows: np.ndarray  # (N,) among the made trials
    seen: Observed
    targets: np.ndarray  # (N,)
    channels: np.ndarray  # (N,) the channel that both sides share, or -1
    unfused: range  # the qualities that serve only the shift
    has_network: bool

    def enough(self, chosen: np.ndarray | slice = slice(None)) -> bool:
        """Whether these trials can bear a calibration."""
        return np.bincount(self.targets[chosen][self.channels[chosen] < 0], minlength=2).min() >= MIN_TRIALS

    def fit(self, chosen: np.ndarray | slice = slice(None)) -> QualityCalibration:
        """The calibration of these trials."""
        trials = self.seen.take(chosen), self.targets[chosen], self.channels[chosen]
        calibration = train_quality_calibration(*trials, self.unfused)
        # A published network has met far more channels than ours, so doubting odd pairs would only cost true speakers.
        return replace(calibration, oddity=None) if self.has_network else calibration


@dataclass(frozen=True, eq=False)
class Calibrated:
    """A calibrated system, and what it was calibrated on."""

    system: System
    made: MadeTrials
    seconds: np.ndarray  # of speech in each variant
    guard: Callable[[tuple[np.ndarray, np.ndarray]], np.ndarray]  # `shared_sounds.trust` of pairs of variants
    evidence: list[Evidence]  # for each calibration
    speakers: Speakers  # of the dev trials

    def held_out(self) -> Iterator[str]:
        """A table of the made trials, with ratios from calibrations that never heard their model's speaker."""
        ratios, targets = np.full(len(self.made.rows), np.nan), np.zeros(len(self.made.rows), int)
        for own in self.evidence:  # the wide band's come last, and win
            first, second = (
                side[self.made.rows[own.rows]] % FOLDS for side in (self.speakers.of_model, self.speakers.of_test)
            )
            targets[own.rows] = own.targets
            for fold in range(FOLDS):
                if own.enough(others := (first != fold) & (second != fold)):
                    ratios[own.rows[first == fold]] = own.fit(others).apply(own.seen.take(first == fold))[0]
        high = np.flatnonzero(ratios > 0)
        ratios[high] *= self.guard((self.made.pairs[0][high], self.made.pairs[1][high]))
        yield "condition\tenroll_seconds\ttest_seconds\ttarget\tllr"
        columns = *(self.seconds[side].tolist() for side in self.made.pairs), targets.tolist(), ratios.tolist()
        for condition, enrolled, tested, target, ratio in zip(self.made.conditions(), *columns, strict=True):
            if ratio == ratio:
                yield f"{condition}\t{enrolled:.2f}\t{tested:.2f}\t{target}\t{ratio:.4f}"


def _evidence(system: System, sides: np.ndarray, made: MadeTrials, targets: np.ndarray, wide: bool) -> Evidence:
    """Wide-band pairs serve the narrow calibration too, as telephone audio with no codec."""
    usable = sides["wide" if wide else "seconds"] > 0
    rows = np.flatnonzero(usable[made.pairs[0]] & usable[made.pairs[1]])
    seen = observe(system, sides, sides, (made.pairs[0][rows], made.pairs[1][rows]), wide)
    network = any(isinstance(each, NetworkAnalyser) for each in system.analysers)
    return Evidence(rows, seen, targets[rows], made.shared_channels()[rows], detailed_measures(system, wide), network)


def _narrow_only(system: System) -> System:
    kept = system.used(wide=False)
    branches, cohorts = (tuple(parts[number] for number in kept) for parts in (system.branches, system.cohorts))
    return replace(system, branches=branches, cohorts=cohorts, two_bands=False)  # type: ignore[arg-type]


def require_speakers(data: DataSet) -> Speakers:
    """The speakers of the data's trials. Raises `InputError` if they cannot bear a calibration."""
    with located(data.name):
        if data.trials is None or data.targets is None:
            raise InputError("expected trials with the labels target and nontarget, found none")
        require_both_classes(data.targets)
        speakers = Speakers.from_key(data.trials, data.targets)
        if (found := len(np.unique(speakers.of_model[data.targets]))) < MIN_SPEAKERS:
            raise InputError(f"a calibration needs target trials of at least {MIN_SPEAKERS} speakers, found {found}")
    return speakers


def calibrate_system(system: System, data: DataSet, policy: Policy, channels: int, seed: int, pool: Pool) -> Calibrated:
    """Fit the system's calibrations again. Without wide-band audio in `data`, its wide-band branches are dropped."""
    speakers = require_speakers(data)
    assert data.targets is not None
    system = replace(system, measures=len(MEASURES))
    made = make_trials(data, policy, channels, seed)
    sides, faults, _ = compute_sides(
        system, [variant.side for variant in made.variants], pool, SHORTEST_SPEECH, lenient=True
    )
    log.info(
        "%d trials between %d versions of the audio; %d have too little speech", len(made.rows), len(sides), len(faults)
    )
    evidence = [
        _evidence(system, sides, made, data.targets[made.rows], wide) for wide in (False, True)[: 1 + system.two_bands]
    ]
    if not evidence[0].enough():
        cause = f"; for example, {faults[0]}" if faults else ""
        raise InputError(f"{data.name}: too few trials with speech on both sides to calibrate on{cause}")
    guard = partial(shared_sounds.trust, system, sides, sides)  # before any branch is dropped and the rest renumbered
    if system.two_bands and (len(evidence[1].rows) < len(evidence[0].rows) / 10 or not evidence[1].enough()):
        log.warning("%s has too little wide-band audio, so the new system uses the telephone band alone", data.name)
        system, evidence = _narrow_only(system), evidence[:1]
    telephone_only = bool(sides["wide"].mean() < 0.05)
    calibrated = replace(system, calibrations=tuple(own.fit() for own in evidence), telephone_only=telephone_only)
    return Calibrated(calibrated, made, sides["seconds"].copy(), guard, evidence, speakers)
