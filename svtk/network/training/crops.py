"""The speaker network's batches: augmented crops, each labelled with a speaker at one speed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svtk.audio.sound import Audio
from svtk.augment.policy import Policy
from svtk.augment.transforms import Augmentation, apply_each
from svtk.network.inputs import FRAMES_A_SECOND, OUR_INPUT
from svtk.network.training.speech import SpeechCorpus
from svtk.network.training.speeds import at_speed

TEMPO = 0.85, 1.18  # so that the rate of speech does not give away a copy's speed
MASKED_BANDS = 8  # at most, in half of the crops


class _Draw(NamedTuple):
    """All that is random about one crop."""

    label: int  # its class
    audio: Audio
    speed: float
    augmentation: Augmentation
    tempo: float
    masked: slice  # of the bands


@dataclass(frozen=True, eq=False)
class SpeakerBatches:
    """Makes batches of (B, T, bands) float32 crops and their (B,) classes."""

    corpus: SpeechCorpus
    policy: Policy

    @property
    def classes(self) -> int:
        """Speakers times speeds."""
        return len(self.corpus.speakers) * len(self.policy.speeds)

    def _draw(self, rng: "np.random.Generator", frames: int) -> _Draw:
        speed, tempo = int(rng.integers(len(speeds := self.policy.speeds))), rng.uniform(*TEMPO)
        speaker, audio = self.corpus.draw(rng, (frames * tempo + 2) / FRAMES_A_SECOND * speeds[speed])
        augmentation = Augmentation(tuple(self.policy.channel(rng)), int(rng.integers(1 << 31)))
        masked = slice(0)
        if rng.random() < 0.5:
            first = int(rng.integers(OUR_INPUT.num_bands))
            masked = slice(first, first + int(rng.integers(1, MASKED_BANDS + 1)))
        return _Draw(speaker * len(speeds) + speed, audio, speeds[speed], augmentation, tempo, masked)

    def _batch(self, rng: "np.random.Generator", size: int, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """Each stage takes all the crops in turn, so that its code stays in the cache."""
        draws = [self._draw(rng, frames) for _ in range(size)]
        sounds = [at_speed(each.audio, each.speed) for each in draws]
        sounds = apply_each([each.augmentation for each in draws], sounds)
        crops = np.empty((size, frames, OUR_INPUT.num_bands), np.float32)
        for crop, draw, bands in zip(crops, draws, [OUR_INPUT.bands(sound)[0] for sound in sounds], strict=True):
            crop[:] = OUR_INPUT.normalise(bands.take((np.arange(frames) * draw.tempo).astype(int), axis=0, mode="clip"))
            crop[:, draw.masked] = 0
        return crops, np.array([each.label for each in draws])

    def __call__(self, rng: "np.random.Generator", count: int, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """`count` batches of `size` crops.

        No augmented audio is used twice, though that would be cheaper: a rare class's centre lies near its last crop,
        so the network would be rewarded for recognising the channel.
        """
        lengths = rng.uniform(self.policy.min_seconds, max(self.policy.min_seconds, self.policy.max_seconds), count)
        return [self._batch(rng, size, round(seconds * FRAMES_A_SECOND)) for seconds in lengths]
