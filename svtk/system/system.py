"""A system: branches and a calibration. The recipes, the commands and the library all score through this class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from svtk.audio.sound import Audio
from svtk.backend.calibration import Calibration
from svtk.errors import InputError, NoSpeech, located, some
from svtk.metrics.detection import Costs
from svtk.system import weighing
from svtk.system.branches.network import NetworkAnalyser
from svtk.system.calibration.evidence import Pairs, branch_scores, gather, qualities, quality_names
from svtk.system.calibration.fusion import Fusion
from svtk.system.calibration.version2 import WIDE_BAND_TRUST, StackedCalibration
from svtk.system.ensemble import Ensemble
from svtk.system.protocols import revealing
from svtk.system.recordings import Recording, Speech
from svtk.system.sources import AudioLike, load_all
from svtk.system.summed import AnyVoice, VoiceTrials
from svtk.system.verdict import (
    Comparison,
    Doubt,
    Spans,
    Stretch,
    Verdict,
    as_spans,
    doubt_of,
    finding_of,
    held_below_zero,
    in_doubt,
    may_be_greetings,
    may_keep_greeting,
    other_voice_notes,
    threshold_for,
    with_files,
)
from svtk.system.voices import SpeakerTurn, as_pieces, find_voices, turns_of

SHORTEST_SPEECH = 0.5  # seconds: the speech in a word or two


class NamedSide(NamedTuple):
    """An enrolment or a test, ready to be compared, with what messages need of it."""

    record: np.ndarray  # of `System.side_type`: one for an enrolment, and one for each voice of a test
    names: Mapping[str, str]  # the digest of each recording -> its file, or another name
    other_voices: tuple[Stretch, ...] = ()
    main_voice: tuple[Stretch, ...] = ()  # of an enrolment
    spans: tuple[Spans, ...] = ((),)  # of each voice of a test

    @property
    def doubt(self) -> Doubt:
        """About which voice of an enrolment is meant."""
        return doubt_of(self.main_voice, self.other_voices)


@dataclass(frozen=True, eq=False)
class System(Ensemble):
    """A trained speaker-verification system. It never changes, so threads may share it. See `svtk.load_system`.

    With `two_bands`, `calibrations` has one entry for the narrow branches and one for all.
    """

    calibrations: tuple[Fusion | StackedCalibration | Calibration, ...] = ()
    detector: str = "network"  # or "energy"
    telephone_only: bool = False  # only with a StackedCalibration: it met next to no wide-band audio
    synthetic: bool = False  # trained on synthetic voices, so it decides nothing
    trained_on: np.ndarray | None = None  # hashes of its training speakers and audio; see `corpus.checks.overlap`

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
        stretches of the enrolment that sound like someone else count for less, if the system `weighs`. If it
        `separates`, a test may hold several voices, and the question is then whether any is the speaker's.
        """
        known, least = self.enrolment(enroll, rate, min_speech, weigh), threshold_for(costs, threshold)
        return self.verdict(known, self.test_side(test, rate, min_speech), least)

    def ratios(
        self,
        enrolments: Sequence[AudioLike | Sequence[AudioLike]],
        tests: Sequence[AudioLike],
        *,
        rate: int | None = None,
        min_speech: float | None = None,
        weigh: bool = True,
    ) -> np.ndarray:
        """The (K, L) natural-log likelihood ratios that `verify` gives for K enrolments against L tests.

        An enrolment is one recording, or a list of one speaker's recordings. Each side is analysed once. A pair that
        lies outside the calibration has a ratio below 0.
        """
        if not self.calibrations:
            raise InputError("this system has no calibration, so it gives no ratios; svtk calibrate-system fits one")
        if not all(isinstance(side, list | tuple) and side for side in (enrolments, tests)):
            raise InputError("expected a list of enrolments and a list of tests, with at least one in each")
        known = [self.enrolment(sources, rate, min_speech, weigh) for sources in enrolments]
        tested = [self.test_side(source, rate, min_speech) for source in tests]
        models, records = (np.concatenate([side.record for side in sides]) for sides in (known, tested))
        owners = np.repeat(np.arange(len(tested)), [len(test.record) for test in tested])
        doubts = np.array([own.doubt for own in known])
        keeping = np.array([may_keep_greeting(own.other_voices) for own in known])
        greetings = np.concatenate([may_be_greetings(test.spans) for test in tested])
        copied = np.array([[not own.names.keys().isdisjoint(test.names) for test in tested] for own in known])
        result = np.empty(copied.shape)
        for guarded in (True, False):  # as in `verdict`
            rows, columns = np.nonzero(copied != guarded)
            trials = VoiceTrials.of((rows, columns), owners)
            values = self.compare(models, records, trials.pairs, guarded=guarded).values
            result[rows, columns] = self.any_voice(trials, values, doubts[rows], keeping, greetings).values
        return result

    def diarize(self, audio: AudioLike, *, rate: int | None = None, speakers: int | None = None) -> list[SpeakerTurn]:
        """Who speaks when, as turns in the order of time. The number of `speakers` is found, unless it is given.

        Each moment has one speaker at most, so where two talk at once, one of them is missed.
        """
        if not self.weighs:
            raise InputError("this system's ratios do not hold for a few seconds of speech: use the bundled system")
        if speakers is not None and speakers < 1:
            raise InputError(f"expected 1 speaker or more, found {speakers}")
        ((name, sound),) = load_all([audio], rate, self.highest_rate)
        with located(name):
            speech = self.speech(sound)
            return turns_of(speech, find_voices(self, speech, speakers))

    def embeddings(
        self, sources: AudioLike | Sequence[AudioLike], *, rate: int | None = None, wide: bool = False
    ) -> np.ndarray:
        """The (N, R) unit vectors that the system's network gives for the speech in N recordings.

        The network hears the system's lowest band, so that all recordings can be compared, or with `wide` its highest.
        """
        if not (networks := [each for each in self.analysers if isinstance(each, NetworkAnalyser)]):
            raise InputError("this system has no speaker network, so it gives no embeddings; svtk add-network adds one")
        network, rows = (max if wide else min)(networks, key=lambda each: each.rate), []
        for name, audio in load_all(sources, rate, self.highest_rate, chunks=False):
            with located(name):
                rows.append(network.directions([Speech(audio, [network], self.detector, False).whole().summaries])[0])
        return np.array(rows, np.float32).reshape(-1, network.size)

    def enrolment(
        self,
        sources: AudioLike | Sequence[AudioLike],
        rate: int | None = None,
        min_speech: float | None = None,
        weigh: bool = True,
    ) -> NamedSide:
        """Read one speaker's recordings, weigh them and make their model."""
        names, recordings = self.analyse_all(sources, rate, min_speech, weigh)
        kept, others = weighing.weigh(self, recordings)
        files = {recording.digest: name for recording, name in zip(recordings, names, strict=True)}
        named = with_files(others, dict(enumerate(names, 1)))
        return NamedSide(self.models([kept]), files, named, weighing.main_stretches(recordings, others))

    def test_side(
        self,
        source: AudioLike,
        rate: int | None = None,
        min_speech: float | None = None,
        diarizer: "System | None" = None,
    ) -> NamedSide:
        """Read one test recording, and analyse each of its voices.

        The system `diarizer` finds them. By default that is this one if it `separates`, and else there is one voice.
        """
        ((name, audio),) = load_all([source], rate, self.highest_rate)
        with located(name):
            voices = self.analyse_voices(audio, diarizer or (self if self.separates else None))
            self.require_speech(voices, min_speech)
        spans = tuple(as_spans(voice.spans) for voice in voices)
        return NamedSide(self.tests(voices), {voices[0].digest: name}, spans=spans)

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

    def speech(self, audio: Audio) -> Speech:
        """The audio with its speech found. Raises `NoSpeech` if there is none."""
        return Speech(audio, self.analysers, self.detector, self.two_bands, self.measures > 0)

    def analyse(self, audio: Audio, weigh: bool = False) -> Recording:
        """All that the system needs of one recording, and with `weigh` of its voices. Raises `NoSpeech` for none."""
        speech = self.speech(audio)
        if not (weigh and self.weighs):
            return speech.whole()
        voices = find_voices(self, speech, opening=self.separates)
        return replace(speech.whole(), weighed=True, pieces=as_pieces(speech, voices, weighing.MOST_PIECES))

    def analyse_voices(self, audio: Audio, diarizer: "System | None") -> list[Recording]:
        """The analysis of each voice that the system `diarizer` finds. With none, the recording is one voice."""
        speech = self.speech(audio)
        voices = find_voices(diarizer, speech if diarizer is self else diarizer.speech(audio)) if diarizer else []
        return list(as_pieces(speech, voices)) or [speech.whole()]

    def without_notes(self) -> "System":
        """A quicker system with the same ratios, for work that gives no `Verdict`.

        A `Fusion` needs the channel's measures only to name what is strange about a pair, so they are left out.
        """
        if any(isinstance(each, StackedCalibration) for each in self.calibrations):
            return self
        return replace(self, measures=0)

    @property
    def separates(self) -> bool:
        """Whether it tells the voices of one recording apart in a few seconds, and so looks for them in every test.

        That takes a network, and a calibration that this release's `calibrate-system` has fitted.
        """
        has_network = any(isinstance(each, NetworkAnalyser) for each in self.analysers)
        return has_network and self.weighs and all(isinstance(each, Fusion) for each in self.calibrations)

    @property
    def weighs(self) -> bool:
        """Whether the system counts enrolled speech for less where it sounds like someone else.

        That needs a network or a cohort, and the calibration of `calibrate-system`. A store must also be allowed to
        keep the summaries of pieces.
        """
        robust = any(self.cohorts) or any(isinstance(each, NetworkAnalyser) for each in self.analysers)
        return self._knows_durations and robust and not any(revealing(self.analysers))

    @property
    def _knows_durations(self) -> bool:
        return any(not isinstance(each, Calibration) for each in self.calibrations)

    @property
    def min_speech(self) -> float:
        """The seconds of speech that each side needs by default: 0.5, or 3 if the calibration ignores durations."""
        return SHORTEST_SPEECH if self._knows_durations else 3.0

    def require_speech(self, recordings: Sequence[Recording], min_speech: float | None = None) -> None:
        """Raise `NoSpeech` if one side's recordings hold too little."""
        wanted, found = self.min_speech if min_speech is None else min_speech, sum(r.seconds for r in recordings)
        if found < wanted or not recordings:
            raise NoSpeech(f"too little speech: expected {wanted:g} s, found {found:.2f} s")

    def compare(
        self, models: np.ndarray, tests: np.ndarray, pairs: Pairs, raw: bool = False, guarded: bool = True
    ) -> Comparison:
        """Score N trials, given as (N,) rows of models and of tests.

        `raw` leaves out the calibration. Unless `guarded`, no pair is taken to lie outside it.
        """
        both_wide = (models["wide"][pairs[0]] > 0) & (tests["wide"][pairs[1]] > 0)
        wide = both_wide & self.two_bands
        result = Comparison(np.empty(len(wide)), np.zeros(len(wide), bool), wide)
        for band in np.unique(wide).tolist():
            rows = np.flatnonzero(wide == band)
            trials = self, models, tests, (own := (pairs[0][rows], pairs[1][rows])), band
            match None if raw or not self.calibrations else self.calibrations[band]:
                case Fusion() as fusion:
                    given = branch_scores(*trials), qualities(self, models, band), qualities(self, tests, band)
                    result.values[rows], result.outside[rows] = fusion.of_pairs(*given, own, guarded)
                case StackedCalibration() as stack:
                    doubted = both_wide[rows] & self.telephone_only
                    result.values[rows] = stack.ratios(*trials) * np.where(doubted, WIDE_BAND_TRUST, 1)
                case Calibration() as linear:
                    result.values[rows] = linear.apply(branch_scores(*trials))
                case None:
                    result.values[rows] = branch_scores(*trials).mean(1)
        return result

    def any_voice(
        self, trials: VoiceTrials, values: np.ndarray, doubts: np.ndarray, keeping: np.ndarray, greetings: np.ndarray
    ) -> AnyVoice:
        """The results of N trials, from the values of their tests' voices and their enrolments' (N,) `Doubt`s.

        `keeping` marks the (K,) models that `may_keep_greeting`, and `greetings` the (V,) voices that may be one.
        """
        if not self.calibrations:
            return AnyVoice(trials.highest(values), values, np.zeros(len(values), bool))
        greeted = keeping[trials.pairs[0]] & greetings[trials.pairs[1]]
        ratios = trials.ratios(values := np.where(greeted, held_below_zero(values), values))
        return AnyVoice(np.where(in_doubt(doubts, trials.counts), held_below_zero(ratios), ratios), values, greeted)

    def verdict(self, known: NamedSide, test: NamedSide, threshold: float, voice: int | None = None) -> Verdict:
        """The result of one trial. With `voice`, only that voice of the test may be the speaker, at its own prior."""
        one, voices = np.zeros(1, int), len(test.record)
        trials = VoiceTrials.of((one, one), np.zeros(voices, int))
        copied = known.names.keys() & test.names.keys()  # however strange a recording is, it has its own speaker
        compared = self.compare(known.record, test.record, trials.pairs, guarded=not copied)
        values = compared.values if voice is None else np.where(np.arange(voices) == voice, compared.values, -np.inf)
        keeping = np.array([may_keep_greeting(known.other_voices)])
        found = self.any_voice(trials, values, one + known.doubt, keeping, may_be_greetings(test.spans))
        value, best = found.values.item(), int(found.of_voices.argmax())
        greeted = (values[found.greeted] >= threshold).any()
        trial, outside, wide = (known.record, test.record, (one, one + best)), *(a[best].item() for a in compared[1:])
        notes, calibrated, (test_name,) = [], bool(self.calibrations), test.names.values()
        if self.synthetic:
            notes.append("this system was trained on synthetic voices, and knows nothing of real speech")
        elif not calibrated:
            notes.append("this system has no calibration; svtk calibrate-system fits one")
        if copied:
            notes.append(f"{test_name} is the same recording as {known.names[copied.pop()]}, so this compares nothing")
        if outside and isinstance(fusion := self.calibrations[wide], Fusion):
            cause = quality_names(self, wide)[fusion.domain.strangest(gather(self, *trial, wide).sides)[0]]
            notes.append(
                f"{some(list(known.names.values()))} and {test_name!r} are unlike all that the system was calibrated "
                f"on, most of all in their {cause}. That can make two people sound alike, so the pair is not accepted. "
                "Give svtk adapt-system a few dozen recordings of this kind, or use other recordings"
            )
        if doubted := bool(in_doubt(known.doubt, voices)):
            notes.append(
                "it is unclear which voice of the enrolment is meant, and a greeting or an interviewer may be in both "
                "recordings, so the pair is not accepted. Name the speaker's seconds, as in call.wav@5-20"
            )
        if greeted:
            notes.append(
                "the voice that matches only opens the test, as a recorded greeting would, so it decides nothing. If "
                "it is the speaker, name its seconds, as in call.wav@0-4"
            )
        if voices > 1:
            notes.append(f"the test holds {voices} voices, and the ratio is that any of them is the speaker")
        held = outside or doubted or found.greeted[best]  # a ratio held below 0 still passes a negative threshold
        decides, accepted = calibrated and not self.synthetic, value >= threshold and not held
        return Verdict(
            finding=finding_of(value, accepted, outside or doubted or greeted) if decides else None,
            score=value,
            llr=value if calibrated else None,
            threshold=threshold if decides else None,
            decision=("accept" if accepted else "reject") if decides else None,
            enroll_speech_seconds=round(known.record["seconds"].item(), 2),
            test_speech_seconds=round(test.record["seconds"][best].item(), 2),
            sample_rate=max(self.branches[number].analyser.rate for number in self.used(wide)),
            notes=(*notes, *other_voice_notes(known.other_voices)),
            other_voices=known.other_voices,
            test_voices=voices,
            test_stretches=test.spans[best],
        )

    def describe(self) -> dict[str, Any]:
        """A dictionary of the system's front ends and branches, as `svtk describe` prints them."""
        facts = {"kind": "system", "calibrated": bool(self.calibrations), "detector": self.detector}
        facts |= {"synthetic": True} if self.synthetic else {}
        facts |= {"weighs_enrolments": True} if self.weighs else {}
        facts |= {"separates_voices": True} if self.separates else {}
        for number, analyser in enumerate(self.analysers, 1):
            facts[f"front_end_{number}"] = vars(getattr(analyser, "front_end", analyser))
        for number, (branch, cohort) in enumerate(zip(self.branches, self.cohorts, strict=True), 1):
            about = {"kind": type(branch).__name__, "front_end": self.analysers.index(branch.analyser) + 1}
            facts[f"branch_{number}"] = about | {"size": branch.size, "cohort": len(cohort.tests) if cohort else 0}
        return facts
