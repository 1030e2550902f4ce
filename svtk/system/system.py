"""A system: branches and a calibration. The recipes, the commands and the library all score through this class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from svtk.audio.sound import Audio
from svtk.backend.calibration import Calibration
from svtk.backend.quality import QualityCalibration
from svtk.errors import InputError, NoSpeech, located
from svtk.metrics.detection import Costs
from svtk.system import turns, weighing
from svtk.system.calibration import shared_sounds
from svtk.system.calibration.evidence import BANDWIDTH, SHARED_SOUND, doubt, observe
from svtk.system.ensemble import Ensemble
from svtk.system.protocols import revealing
from svtk.system.recordings import Recording, analyse
from svtk.system.sources import AudioLike, load_all
from svtk.system.verdict import Comparison, Stretch, Verdict, other_voice_notes, threshold_for, with_files

WIDE_BAND_TRUST = 1 / 3
SHORTEST_SPEECH = 0.5  # seconds: the speech in a word or two


class Enrolment(NamedTuple):
    """One speaker, ready to be compared."""

    model: np.ndarray  # a (1,) record of `System.side_type`
    other_voices: tuple[Stretch, ...]


@dataclass(frozen=True, eq=False)
class System(Ensemble):
    """A trained speaker-verification system. It never changes, so threads may share it. See `svtk.load_system`.

    With `two_bands`, `calibrations` has one entry for the narrow branches and one for all.
    """

    calibrations: tuple[Calibration | QualityCalibration, ...] = ()
    detector: str = "silero"  # or "energy"
    telephone_only: bool = False  # its calibration had next to no wide-band audio
    synthetic: bool = False  # trained on synthetic voices, so it decides nothing

    def verify(
        self,
        enroll: AudioLike | Sequence[AudioLike],
        test: AudioLike,
        *,
        rate: int | None = None,
        costs: str | Costs = "sre08",
        threshold: float | None = None,
        min_speech: float | None = None,
        weigh: bool = True,
    ) -> Verdict:
        """Decide whether `test` is the speaker of `enroll`.

        Audio is a path (`call.sph:B` names a side), an `Audio`, a `(samples, rate)` pair, or samples with `rate`.
        Floats are from -1 to 1, and integers use their whole range. The decision is at `threshold`, or else at the
        threshold of `costs`. A side with under `min_speech` seconds of speech raises `NoSpeech`. With `weigh`,
        stretches of the enrolment that sound like someone else count for less, if the system `weighs`.
        """
        model, others = self.enrolment(enroll, rate, min_speech, weigh)
        return self.verdict(model, self.test_side(test, rate, min_speech), threshold_for(costs, threshold), others)

    def enrolment(
        self,
        sources: AudioLike | Sequence[AudioLike],
        rate: int | None = None,
        min_speech: float | None = None,
        weigh: bool = True,
    ) -> Enrolment:
        """Read one speaker's recordings, weigh them and make their model."""
        names, recordings = self.analyse_all(sources, rate, min_speech, weigh)
        kept, others = weighing.weigh(self, recordings)
        return Enrolment(self.models([kept]), with_files(others, dict(enumerate(names, 1))))

    def test_side(self, source: AudioLike, rate: int | None = None, min_speech: float | None = None) -> np.ndarray:
        """Read one test recording, and make its (1,) record of `side_type`."""
        return self.tests(self.analyse_all([source], rate, min_speech)[1])

    def analyse_all(
        self,
        sources: AudioLike | Sequence[AudioLike],
        rate: int | None = None,
        min_speech: float | None = None,
        weigh: bool = False,
    ) -> tuple[list[str], list[Recording]]:
        """The names and the analyses of one side's recordings, which must hold enough speech between them."""
        recordings: dict[str, Recording] = {}
        names = []
        for name, audio in load_all(sources, rate, self.highest_rate):
            with located(name):
                recording = self.analyse(audio, weigh)
                if recordings.setdefault(recording.digest, recording) is not recording:
                    raise InputError("expected each recording once, found this one twice")
            names.append(name)
        with located(", ".join(names) or "enroll"):
            self.require_speech(list(recordings.values()), min_speech)
        return names, list(recordings.values())

    def analyse(self, audio: Audio, weigh: bool = False) -> Recording:
        """All that the system needs of one recording, and with `weigh` of its pieces. Raises `NoSpeech` for none."""
        find_pieces = partial(turns.find_pieces, self.branches) if weigh and self.weighs else None
        return analyse(audio, self.analysers, self.detector, self.two_bands, find_pieces)

    @property
    def weighs(self) -> bool:
        """Whether it weighs enrolments. That takes ratios that hold for a few seconds, and for other channels.

        So it needs a cohort, which only `train-system` makes, and the calibration of `calibrate-system`. A store
        must also be allowed to keep the summaries of pieces.
        """
        calibrated = any(isinstance(each, QualityCalibration) for each in self.calibrations)
        return calibrated and any(self.cohorts) and not any(revealing(self.analysers))

    @property
    def min_speech(self) -> float:
        """The seconds of speech that a side needs. A calibration that does not know durations needs more."""
        return SHORTEST_SPEECH if any(isinstance(each, QualityCalibration) for each in self.calibrations) else 3.0

    def require_speech(self, recordings: Sequence[Recording], min_speech: float | None = None) -> None:
        """Raise `NoSpeech` if one side's recordings hold too little."""
        wanted, found = self.min_speech if min_speech is None else min_speech, sum(r.seconds for r in recordings)
        if found < wanted or not recordings:
            raise NoSpeech(f"too little speech: expected {wanted:g} s, found {found:.2f} s")

    def compare(
        self, models: np.ndarray, tests: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], raw: bool = False
    ) -> Comparison:
        """Score N trials, given as (N,) rows of models and of tests. `raw` leaves out the calibration."""
        count = len(pairs[0])
        both_wide = (models["wide"][pairs[0]] > 0) & (tests["wide"][pairs[1]] > 0)
        wide = both_wide & self.two_bands
        result = Comparison(np.empty(count), np.ones(count), np.zeros(count, np.int16), wide)
        for band in np.unique(wide).tolist():
            rows = np.flatnonzero(wide == band)
            observed = observe(self, models, tests, (pairs[0][rows], pairs[1][rows]), band)
            if raw or not self.calibrations:
                result.values[rows] = observed.scores.mean(1)
            elif isinstance(calibration := self.calibrations[band], Calibration):
                result.values[rows] = calibration.apply(observed.scores)
            else:
                result.values[rows], result.trust[rows], result.cause[rows] = calibration.apply(observed)
                rows = rows[result.values[rows] > 0]
                trust = shared_sounds.trust(self, models, tests, (pairs[0][rows], pairs[1][rows]))
                result.cause[rows[trust < result.trust[rows]]] = SHARED_SOUND
                result.values[rows] *= trust
                result.trust[rows] *= trust
        if self.telephone_only and not raw:
            # The lack of a telephone is itself a shared channel, and one that no augmentation of calls can make.
            result.values[both_wide] *= WIDE_BAND_TRUST
            result.trust[both_wide] *= WIDE_BAND_TRUST
            result.cause[both_wide] = BANDWIDTH
        return result

    def verdict(
        self, model: np.ndarray, test: np.ndarray, threshold: float, other_voices: tuple[Stretch, ...] = ()
    ) -> Verdict:
        """The result for one (1,) model, with the other voices of its enrolment, and one (1,) test."""
        value, trust, cause, wide = (array.item() for array in self.compare(model, test, (np.zeros(1, int),) * 2))
        notes, calibrated = [], bool(self.calibrations)
        if self.synthetic:
            notes.append("this system was trained on synthetic voices, and knows nothing of real speech")
        elif not calibrated:
            notes.append("this system has no calibration; svtk calibrate-system fits one")
        if trust < 0.95:
            notes.append(f"the ratio is shrunk to {trust:.0%}: {doubt(self, cause, wide)}")
        decides = calibrated and not self.synthetic
        return Verdict(
            score=value,
            llr=value if calibrated else None,
            threshold=threshold if decides else None,
            decision=("accept" if value >= threshold else "reject") if decides else None,
            enroll_speech_seconds=round(model["seconds"].item(), 2),
            test_speech_seconds=round(test["seconds"].item(), 2),
            sample_rate=max(self.branches[number].analyser.rate for number in self.used(wide)),
            notes=(*notes, *other_voice_notes(other_voices)),
            other_voices=other_voices,
        )

    def describe(self) -> dict[str, Any]:
        """What the system is made of."""
        facts = {"kind": "system", "calibrated": bool(self.calibrations), "detector": self.detector}
        facts |= {"synthetic": True} if self.synthetic else {}
        facts |= {"weighs_enrolments": True} if self.weighs else {}
        for number, analyser in enumerate(self.analysers, 1):
            facts[f"front_end_{number}"] = vars(getattr(analyser, "front_end", analyser))
        for number, (branch, cohort) in enumerate(zip(self.branches, self.cohorts, strict=True), 1):
            about = {"kind": type(branch).__name__, "front_end": self.analysers.index(branch.analyser) + 1}
            facts[f"branch_{number}"] = about | {"size": branch.size, "cohort": len(cohort.tests) if cohort else 0}
        return facts
