"""The trials that a calibration learns from: a dev set's own, and short, degraded and shared-channel versions of them.

Only pairs that the dev set lists are ever tried, so its labels and its choice of impostors carry over.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from svtk.augment.policy import KINDS, Policy
from svtk.augment.transforms import Augmentation, BandLimit, Crop, Imaging, Speed, Transform
from svtk.corpus.dataset import DataSet
from svtk.system.sides import Side, sides_of

AS_GIVEN = "as given"  # the condition of the dev set's own trials
# The ranges of a model's crop and of a test's, in seconds.
Lengths = tuple[tuple[float, float], tuple[float, float]]
_DEGRADED, _CLEAN, _LONG = ((3, 30), (2.5, 20)), ((1.5, 60), (1.2, 25)), ((30, 150), (25, 150))
_WRONG_SPEED = 0.2, 0.42  # the range of |log speed|; 16,000 Hz taken for 22,050 is 0.32, and for 24,000 it is 0.41
_MIXED_EVERY = 4  # one in so many shared channels is a mixture of kinds
_IMAGING_EVERY = 5  # one in so many wrong rates is crude upsampling
_JOINED = 8  # utterances of a model that its crops come from


class Variant(NamedTuple):
    """One version of a model or a test."""

    source: int  # among the trials' models, then their tests
    side: Side
    kind: str  # "as given", "clean", or the kinds of its channel
    channel: int = -1  # the same number for variants that share one


@dataclass(frozen=True, eq=False)
class MadeTrials:
    """N trials between variants."""

    variants: list[Variant]
    pairs: tuple[np.ndarray, np.ndarray]  # (N,) numbers of the model's variant and of the test's
    rows: np.ndarray  # (N,) the dev trial that each is a version of

    def shared_channels(self) -> np.ndarray:
        """(N,) the number of the channel that both sides went through, or -1."""
        first, second = np.array([variant.channel for variant in self.variants])[np.array(self.pairs)]
        return np.where(first == second, first, -1)

    def conditions(self) -> list[str]:
        """The name of each trial's condition."""

        def name(model: Variant, test: Variant) -> str:
            degraded = [variant.kind for variant in (model, test) if variant.channel >= 0]
            if not degraded:
                return AS_GIVEN if model.kind == test.kind == AS_GIVEN else "cropped"
            if len(degraded) == 1:
                return f"one side: {degraded[0]}"
            return f"shared: {model.kind}" if model.channel == test.channel else "two channels"

        return [
            name(self.variants[i], self.variants[j]) for i, j in zip(*(p.tolist() for p in self.pairs), strict=True)
        ]


class _Maker:
    def __init__(self, data: DataSet, policy: Policy, sharing: int, seed: int) -> None:
        assert data.trials and data.targets is not None
        self.trials, self.targets, self.policy = data.trials, data.targets, policy
        self.sharing = sharing
        self.rng = np.random.default_rng(seed)
        self.sources = sides_of(data, self.trials.models, self.trials.tests)
        self.ends = self.trials.model_index, self.trials.test_index + len(self.trials.models)
        self.target_rows = np.flatnonzero(self.targets)
        # A test that also enrols a model can be lengthened with the rest of that enrolment, unless enrolments overlap.
        enrolments = [side.utterances for side in self.sources if side.enrolled]
        self.sessions = {utterance: each for each in enrolments for utterance in each}
        if len(self.sessions) < sum(map(len, enrolments)):
            self.sessions = {}
        self.variants: list[Variant] = []

    def group(self, models: int, tests: int) -> list[int]:
        """Sources that have target and nontarget trials between them."""
        rows = self.rng.choice(self.target_rows, min(models, len(self.target_rows)), replace=False)
        chosen = list(dict.fromkeys(self.trials.model_index[rows].tolist()))
        others = np.concatenate([self.trials.rows_by_model[self.trials.models[model]] for model in chosen])
        wanted = dict.fromkeys(self.ends[1][np.append(rows, self.rng.permutation(others))].tolist())
        return chosen + list(wanted)[:tests]

    def codec(self) -> list[Transform]:
        return [self.policy.transform("codec", self.rng)] if self.rng.random() < self.policy.codec_share else []

    def transforms(self, kind: str) -> list[Transform]:
        uniform = self.rng.uniform
        if kind == "telephone":  # the commonest shared channel of all, and random band limits are seldom as sharp
            return [BandLimit(uniform(150, 450), uniform(2900, 3800), int(self.rng.integers(3, 13)))]
        return [self.policy.transform(kind, self.rng)]

    def add(self, source: int, lengths: Lengths, transforms: list[Transform], kind: str, channel: int = -1) -> None:
        side = self.sources[source]
        seconds = np.exp(self.rng.uniform(*np.log(lengths[not side.enrolled])))
        augmentation = Augmentation((Crop(seconds, self.rng.random()), *transforms), int(self.rng.integers(1 << 31)))
        utterances = side.utterances
        if not side.enrolled:  # a dev set's tests are seldom as long as users' recordings
            utterances = self.sessions.get(utterances[0], utterances)
        side = replace(side, utterances=utterances[:_JOINED], augmentation=augmentation)
        self.variants.append(Variant(source, side, kind, channel))

    def channel(self, number: int) -> tuple[list[Transform], str]:
        """A shared channel, and its kind. Each kind has its turn alone, and some channels mix two or three."""
        kinds = [kind for kind in KINDS[:-1] if self.policy.share(kind)]
        turns = [*kinds, *["telephone"] * ("band" in kinds), *["loudspeaker"] * ("equaliser" in kinds)]
        chosen = [turns[(number - number // _MIXED_EVERY) % len(turns)]]
        if (number + 1) % _MIXED_EVERY == 0:
            mixed = self.rng.permutation(kinds)[: self.rng.integers(2, 4)]
            chosen = [kind for kind in kinds if kind in mixed]
        transforms = [each for kind in chosen for each in self.transforms(kind)]
        transforms = self.codec() + transforms if self.rng.random() < 0.5 else transforms + self.codec()
        return transforms, chosen[0] if len(chosen) == 1 else "several"

    def wrong_rate(self, number: int) -> list[Transform]:
        """A mishandled sample rate: too fast and too slow in turn, and now and then crude upsampling."""
        speed, codec = float(np.exp((-1) ** number * self.rng.uniform(*_WRONG_SPEED))), self.codec()
        if (number + 1) % _IMAGING_EVERY == 0:
            return [*codec, Imaging(self.rng.uniform(0, 0.5))]
        return [Speed(speed), *codec]

    def share_channel(self, number: int, transforms: list[Transform], kind: str) -> np.ndarray:
        """Put a group of sources through one channel, and `pair` them."""
        start = len(self.variants)
        for source in self.group(self.sharing, 2 * self.sharing):
            self.add(source, _DEGRADED, transforms, kind, number)
        added = list(range(start, len(self.variants)))
        return self.pair(added, added)

    def rows_among(self, variants: list[int]) -> np.ndarray:
        present = np.zeros(len(self.sources), bool)
        present[[self.variants[number].source for number in variants]] = True
        return np.flatnonzero(present[self.ends[0]] & present[self.ends[1]])

    def pick(self, variants: list[int], sources: np.ndarray) -> np.ndarray:
        """One of these variants of each source, at random."""
        own = np.array([self.variants[number].source for number in variants])
        order = np.argsort(own, kind="stable")
        first, last = (np.searchsorted(own[order], sources, side) for side in ("left", "right"))
        return np.array(variants)[order][self.rng.integers(first, last)]

    def pair(self, models: list[int], tests: list[int], count: int | None = None) -> np.ndarray:
        """(3, N) model variants, test variants and rows: each dev trial among them, or `count` with a fifth targets."""
        models, tests = (
            [n for n in own if self.variants[n].side.enrolled == role] for own, role in ((models, 1), (tests, 0))
        )
        rows = self.rows_among(models + tests) if models and tests else np.empty(0, int)
        if not len(rows):
            return np.empty((3, 0), int)
        if count:
            classes = (rows[self.targets[rows]], count // 5), (rows[~self.targets[rows]], count - count // 5)
            rows = np.concatenate([self.rng.choice(own, size) for own, size in classes if len(own)])
        return np.unique([self.pick(models, self.ends[0][rows]), self.pick(tests, self.ends[1][rows]), rows], axis=1)


def make_trials(data: DataSet, policy: Policy, channels: int, sharing: int, seed: int) -> MadeTrials:
    """Each of the random `channels` is shared by `sharing` models, and by twice as many tests.

    The work grows with those two numbers, and not with the dev set.
    """
    maker = _Maker(data, policy, sharing, seed)
    for source in maker.group(2 * channels, 4 * channels):
        maker.variants.append(Variant(source, maker.sources[source], AS_GIVEN))
    for _ in range(-(-channels // 3)):
        for source in maker.group(3 * sharing // 2, 5 * sharing // 2):
            maker.add(source, _CLEAN, maker.codec(), "clean")
    start = len(maker.variants)
    for source in maker.group(max(1, channels * sharing // 20), max(2, channels * sharing // 15)):
        maker.add(source, _LONG, maker.codec(), "clean")
    long = list(range(start, len(maker.variants)))
    clean = list(range(len(maker.variants)))
    given = [number for number in clean if maker.variants[number].kind == AS_GIVEN]
    parts = [maker.pair(given, given, 80 * channels), maker.pair(long, long), maker.pair(clean, clean, 400 * channels)]
    for number in range(channels if any(policy.share(kind) for kind in KINDS[:-1]) else 0):
        parts.append(maker.share_channel(number, *maker.channel(number)))
    degraded = list(range(len(clean), len(maker.variants)))
    for models, tests, share in (clean, degraded, 200), (degraded, clean, 60), (degraded, degraded, 60):
        parts.append(maker.pair(models, tests, share * channels))
    models, tests, rows = np.unique(np.hstack(parts), axis=1)
    return MadeTrials(maker.variants, (models, tests), rows)


def make_wrong_rate_trials(data: DataSet, policy: Policy, channels: int, sharing: int, seed: int) -> MadeTrials:
    """Trials on `channels` shared channels of mishandled sample rates: too fast, too slow, or crudely upsampled.

    No cohort has such voices, so two of them look alike unless the calibration has met them.
    """
    maker = _Maker(data, policy, sharing, seed)
    parts = [maker.share_channel(number, maker.wrong_rate(number), "wrong rate") for number in range(channels)]
    models, tests, rows = np.hstack(parts)
    return MadeTrials(maker.variants, (models, tests), rows)
