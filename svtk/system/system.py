"""A system: branches and a calibration. The recipes, the commands and the library all score through this class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from svtk.audio.sound import Audio
from svtk.backend.calibration import Calibration
from svtk.backend.quality import QualityCalibration
from svtk.errors import InputError, NoSpeech, located
from svtk.frontend import silero
from svtk.metrics.detection import Costs
from svtk.system import shared_sounds, turns, weighing
from svtk.system.cohort import Cohort
from svtk.system.evidence import BANDWIDTH, SHARED_SOUND, doubt, observe
from svtk.system.privacy import revealing
from svtk.system.protocols import Analyser, Branch, KnowsChannels, ScoresPairs
from svtk.system.recordings import Recording, analyse
from svtk.system.records import make_records, record_type
from svtk.system.sources import AudioLike, load_all
from svtk.system.verdict import Stretch, Verdict, other_voice_notes, threshold_for, with_files

BLOCK = 256  # sides on each edge of one matrix of scores
WIDE_BAND_TRUST = 1 / 3
SHORTEST_SPEECH = 0.5  # seconds: the speech in a word or two


class Scores(NamedTuple):
    """(N,) arrays over trials."""

    values: np.ndarray  # log-likelihood ratios, or with no calibration the mean of the branches' scores
    trust: np.ndarray  # what each ratio was multiplied by: 1, or less for a pair unlike the calibration's
    strangest: np.ndarray  # the column of `qualities` that lowered it most, BANDWIDTH or SHARED_SOUND
    wide: np.ndarray  # whether the whole band was used


class Enrolment(NamedTuple):
    """One speaker, ready to be compared."""

    model: np.ndarray  # a (1,) record of `System.side_type`
    other_voices: tuple[Stretch, ...]


@dataclass(frozen=True, eq=False)
class System:
    """A trained speaker-verification system. It never changes, so threads may share it. See `svtk.load_system`.

    With `two_bands`, analysers above the lowest rate take part only where both sides have sound above the telephone
    band. `calibrations` then has one entry for the narrow branches and one for all.
    """

    branches: tuple[Branch, ...]
    cohorts: tuple[Cohort | None, ...]  # one for each branch
    calibrations: tuple[Calibration | QualityCalibration, ...] = ()
    detector: str = "silero"  # or "energy"
    two_bands: bool = False
    telephone_only: bool = False  # its calibration heard next to no wide-band audio
    synthetic: bool = False  # trained on synthetic voices, so it decides nothing
    measures: int = 4  # how many of the channel's measures its calibration was fitted on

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
        heard = self.listen([test], rate, min_speech)
        return self.verdict(model, self.tests(heard), threshold_for(costs, threshold), others)

    def enrolment(
        self,
        sources: AudioLike | Sequence[AudioLike],
        rate: int | None = None,
        min_speech: float | None = None,
        weigh: bool = True,
    ) -> Enrolment:
        """Read one speaker's recordings, weigh them and make their model."""
        names, recordings = self._listen(sources, rate, min_speech, weigh)
        kept, others = weighing.weigh(self, recordings)
        return Enrolment(self.models([kept]), with_files(others, dict(enumerate(names, 1))))

    def listen(
        self, sources: AudioLike | Sequence[AudioLike], rate: int | None = None, min_speech: float | None = None
    ) -> list[Recording]:
        """Read and analyse the recordings of one side, which must hold enough speech between them."""
        return self._listen(sources, rate, min_speech, weigh=False)[1]

    def _listen(
        self, sources: AudioLike | Sequence[AudioLike], rate: int | None, min_speech: float | None, weigh: bool
    ) -> tuple[list[str], list[Recording]]:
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

    @cached_property
    def analysers(self) -> tuple[Analyser, ...]:
        """The branches' analysers, each once."""
        return tuple(dict.fromkeys(branch.analyser for branch in self.branches))

    @property
    def highest_rate(self) -> int:
        """The sample rate above which neither the speech detector nor any analyser hears more."""
        return max(silero.RATE, *(analyser.rate for analyser in self.analysers))

    def used(self, wide: bool) -> list[int]:
        """The numbers of the branches that score a wide-band pair, or any other."""
        lowest = min(analyser.rate for analyser in self.analysers)
        every = wide or not self.two_bands
        return [number for number, branch in enumerate(self.branches) if every or branch.analyser.rate == lowest]

    @cached_property
    def channel_branches(self) -> dict[int, KnowsChannels]:
        """The branches that place a side among channels, by their numbers."""
        return {
            n: each for n, each in enumerate(self.branches) if isinstance(each, KnowsChannels) and each.channel_size
        }

    @cached_property
    def side_type(self) -> np.dtype:
        """The record of a model or a test. What belongs to the wide branches is zero in a narrow one."""
        return record_type(self)

    def models(self, speakers: Sequence[Sequence[Recording]]) -> np.ndarray:
        """(K,) records of `side_type`, from each speaker's recordings as they are. See `weighing.weigh`."""
        return make_records(self, speakers, enrolled=True)

    def tests(self, recordings: Sequence[Recording]) -> np.ndarray:
        """(L,) records of `side_type`."""
        return make_records(self, [[recording] for recording in recordings], enrolled=False)

    def branch_scores(
        self, number: int, models: np.ndarray, tests: np.ndarray, pairs: tuple[np.ndarray, np.ndarray]
    ) -> np.ndarray:
        """(N,) scores of one branch, after S-norm if it has a cohort. `pairs` is (N,) rows of models and of tests.

        Only the fields `cohort` and `branchN` of the records are read.
        """
        scores, name = np.empty(len(pairs[0])), f"branch{number}"
        tiles = pairs[0] // BLOCK * np.int64(len(tests)) + pairs[1] // BLOCK
        order = np.argsort(tiles, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else ():
            (left, i), (right, j) = (np.unique(index[rows], return_inverse=True) for index in pairs)
            branch, tile = self.branches[number], (models[name][left], tests[name][right])
            scores[rows] = (
                branch.score_pairs(*tile, (i, j)) if isinstance(branch, ScoresPairs) else branch.score(*tile)[i, j]
            )
        first, second = models["cohort"][:, number][pairs[0]], tests["cohort"][:, number][pairs[1]]
        return ((scores - first[:, 0]) / first[:, 1] + (scores - second[:, 0]) / second[:, 1]) / 2

    def compare(
        self, models: np.ndarray, tests: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], raw: bool = False
    ) -> Scores:
        """Score N trials, given as (N,) rows of models and of tests. `raw` leaves out the calibration."""
        count = len(pairs[0])
        both_wide = (models["wide"][pairs[0]] > 0) & (tests["wide"][pairs[1]] > 0)
        wide = both_wide & self.two_bands
        result = Scores(np.empty(count), np.ones(count), np.zeros(count, np.int16), wide)
        for band in np.unique(wide).tolist():
            rows = np.flatnonzero(wide == band)
            seen = observe(self, models, tests, (pairs[0][rows], pairs[1][rows]), band)
            if raw or not self.calibrations:
                result.values[rows] = seen.scores.mean(1)
            elif isinstance(calibration := self.calibrations[band], Calibration):
                result.values[rows] = calibration.apply(seen.scores)
            else:
                result.values[rows], result.trust[rows], result.strangest[rows] = calibration.apply(seen)
                rows = rows[result.values[rows] > 0]
                trust = shared_sounds.trust(self, models, tests, (pairs[0][rows], pairs[1][rows]))
                result.strangest[rows[trust < result.trust[rows]]] = SHARED_SOUND
                result.values[rows] *= trust
                result.trust[rows] *= trust
        if self.telephone_only and not raw:
            # The lack of a telephone is itself a shared channel, and one that no augmentation of calls can make.
            result.values[both_wide] *= WIDE_BAND_TRUST
            result.trust[both_wide] *= WIDE_BAND_TRUST
            result.strangest[both_wide] = BANDWIDTH
        return result

    def verdict(
        self, model: np.ndarray, test: np.ndarray, threshold: float, other_voices: tuple[Stretch, ...] = ()
    ) -> Verdict:
        """The result for one (1,) model, with the other voices of its enrolment, and one (1,) test."""
        value, trust, strangest, wide = (array.item() for array in self.compare(model, test, (np.zeros(1, int),) * 2))
        notes, calibrated = [], bool(self.calibrations)
        if self.synthetic:
            notes.append("this system was trained on synthetic voices, and knows nothing of real speech")
        elif not calibrated:
            notes.append("this system has no calibration; svtk calibrate-system fits one")
        if trust < 0.95:
            notes.append(f"the ratio is shrunk to {trust:.0%}: {doubt(self, strangest, wide)}")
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
