"""Calibrating a system on labelled dev sets."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svtk.augment.policy import Policy
from svtk.corpus.checks.overlap import refuse_overlap
from svtk.corpus.dataset import DataSet
from svtk.errors import InputError, located
from svtk.frontend.channel import MEASURES
from svtk.jobs.pool import Pool
from svtk.metrics.detection import require_both_classes
from svtk.metrics.speakers import Speakers, find_speakers
from svtk.system.calibration.evidence import Evidence, gather, roles
from svtk.system.calibration.fusion import FitSettings, Fusion, fit_fusion
from svtk.system.sides import compute_sides
from svtk.system.system import SHORTEST_SPEECH, System
from svtk.system.training.conditions import AS_GIVEN, MadeTrials, make_trials, make_wrong_rate_trials

MIN_SPEAKERS = 10  # with fewer, a calibration learns those few voices, and accepts other impostors
MIN_TRIALS = 50  # of each class, among those that are made: fewer cannot place the weights of several branches
MIN_WIDE_SHARE = 0.1  # of the trials: with less, the few wide-band files would all be of one or two speakers
SHARING_MODELS = 600  # on all the shared channels together, by default
FOLDS = 3  # of speakers, for held-out ratios
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class BandTrials:
    """N made trials in one band: what a calibration is fitted on."""

    evidence: Evidence
    targets: np.ndarray  # (N,)
    corpora: np.ndarray  # (N,) the number of each trial's dev set
    shared: np.ndarray  # (N,) whether both sides went through one simulated channel
    folds: np.ndarray  # (2, N) of the model's speaker and of the test's
    conditions: np.ndarray  # (N,) their names
    wide: np.ndarray  # (N,) whether both sides are wide-band

    @classmethod
    def joined(cls, parts: Sequence["BandTrials"]) -> "BandTrials":
        """The trials of several dev sets."""
        scores, sides = zip(*(part.evidence for part in parts), strict=True)
        columns = zip(*(list(vars(part).values())[1:] for part in parts), strict=True)
        return cls(Evidence(np.vstack(scores), np.hstack(sides)), *map(np.hstack, columns))

    def enough(self, chosen: np.ndarray | slice = slice(None)) -> bool:
        """Whether these trials can bear a calibration."""
        return bool(np.bincount(self.targets[chosen], minlength=2).min() >= MIN_TRIALS)

    def fit(
        self, system: System, wide: bool, settings: FitSettings, chosen: np.ndarray | slice = slice(None)
    ) -> Fusion:
        """The calibration of these trials.

        Each corpus's trials fall into three groups: as given, on a shared channel, and the other altered ones. A group
        has its weight whatever its size.
        """
        groups = np.where(self.conditions == AS_GIVEN, 2, self.shared)
        cells = (2 * (3 * self.corpora + groups) + self.targets)[chosen]
        weights = np.array([1, settings.shared_weight, settings.real_weight])[groups]
        weights[self.corpora == 0] *= settings.first_weight
        weights = weights[chosen] / np.bincount(cells)[cells]
        return fit_fusion(self.evidence.take(chosen), self.targets[chosen], weights, roles(system, wide), settings)


@dataclass(frozen=True, eq=False)
class Calibrated:
    """A calibrated system, and the trials of each of its calibrations."""

    system: System
    trials: list[BandTrials]
    settings: FitSettings

    def held_out(self) -> Iterator[str]:
        """A table of the made trials, with ratios from calibrations that were fitted without their model's speaker."""
        yield "condition\tenroll_seconds\ttest_seconds\ttarget\tllr"
        for band, own in enumerate(self.trials):
            in_band = (own.wide & self.system.two_bands) == band
            for fold in range(FOLDS):
                if own.enough(others := (own.folds != fold).all(0)):
                    evidence = own.evidence.take(rows := in_band & (own.folds[0] == fold))
                    columns = own.conditions[rows], *np.exp(evidence.sides[..., 0]), own.targets[rows]
                    for row in zip(
                        *columns,
                        own.fit(self.system, bool(band), self.settings, others).ratios(evidence)[0],
                        strict=True,
                    ):
                        yield "{}\t{:.2f}\t{:.2f}\t{:d}\t{:.4f}".format(*row)


def _speakers(data: DataSet) -> Speakers:
    with located(data.name):
        if data.trials is None or data.targets is None:
            raise InputError("expected trials with the labels target and nontarget, found none")
        require_both_classes(data.targets)
        return find_speakers(data.trials, data.targets) or Speakers.from_key(data.trials, data.targets)


def require_speakers(sets: Sequence[DataSet]) -> None:
    """Raise `InputError` if the sets' trials cannot bear a calibration."""
    found = sum(len(np.unique(_speakers(data).of_model[data.targets])) for data in sets)
    if found < MIN_SPEAKERS:
        names = ", ".join(data.name for data in sets)
        raise InputError(
            f"{names}: a calibration needs target trials of at least {MIN_SPEAKERS} speakers, found {found}"
        )


def _made_trials(
    sets: Sequence[DataSet], policy: Policy, channels: int, settings: FitSettings, seed: int
) -> Iterator[tuple[int, MadeTrials]]:
    """Trials, with the number of their set. The sets share the channels and the wrong rates evenly."""
    sharing = settings.sharing or min(max(SHARING_MODELS // channels, 5), 10)
    for make, count in (make_trials, channels), (make_wrong_rate_trials, settings.wrong_rates):
        for number, data in enumerate(sets) if count else ():
            yield number, make(data, policy, math.ceil(count / len(sets)), sharing, seed + number)


def _score_made_trials(system: System, data: DataSet, number: int, made: MadeTrials, pool: Pool) -> list[BandTrials]:
    """One set's trials for each band. Wide-band pairs serve the narrow one too, as telephone audio with no codec."""
    assert data.targets is not None
    speakers = _speakers(data)
    sides, faults, *_ = compute_sides(system, [each.side for each in made.variants], pool, SHORTEST_SPEECH, True)
    log.info("%s: %d trials between %d versions of the audio", data.name, len(made.rows), len(sides))
    if len(faults) > len(sides) / 2:
        log.warning("%s: most versions of the audio have too little speech; for example, %s", data.name, faults[0])
    spoken, wide = (sides[field][np.array(made.pairs)].all(0) for field in ("seconds", "wide"))
    folds = np.array([speakers.of_model, speakers.of_test])[:, made.rows] % FOLDS
    labels = data.targets[made.rows], np.full(len(wide), number), made.shared_channels() >= 0, folds
    columns = *labels, np.array(made.conditions()), wide
    return [
        BandTrials(
            gather(system, sides, sides, (made.pairs[0][rows], made.pairs[1][rows]), bool(band)),
            *(column[..., rows] for column in columns),
        )
        for band, rows in enumerate([spoken, wide][: 1 + system.two_bands])
    ]


def _narrow_only(system: System) -> System:
    kept = system.used(wide=False)
    branches, cohorts = (tuple(parts[number] for number in kept) for parts in (system.branches, system.cohorts))
    return replace(system, branches=branches, cohorts=cohorts, two_bands=False)  # type: ignore[arg-type]


def calibrate_system(
    system: System, sets: Sequence[DataSet], policy: Policy, channels: int, seed: int, settings: FitSettings, pool: Pool
) -> Calibrated:
    """Fit the system's calibrations again. The sets share the `channels`.

    Without wide-band audio in them, the system's wide-band branches are dropped.
    """
    require_speakers(sets)
    for data in sets if system.trained_on is not None else ():
        refuse_overlap(system.trained_on, data)  # type: ignore[arg-type]
    system, names = replace(system, measures=len(MEASURES), telephone_only=False), ", ".join(each.name for each in sets)
    parts = [
        _score_made_trials(system, sets[number], number, made, pool)
        for number, made in _made_trials(sets, policy, channels, settings, seed)
    ]
    trials = [BandTrials.joined(own) for own in zip(*parts, strict=True)]
    if not trials[0].enough():
        raise InputError(f"{names}: too few trials with speech on both sides to calibrate on")
    if system.two_bands and (trials[0].wide.mean() < MIN_WIDE_SHARE or not trials[1].enough()):
        log.warning("%s has too little wide-band audio, so the new system uses the telephone band alone", names)
        system, trials = _narrow_only(system), trials[:1]
    fitted = tuple(own.fit(system, bool(band), settings) for band, own in enumerate(trials))
    return Calibrated(replace(system, calibrations=fitted), trials, settings)
