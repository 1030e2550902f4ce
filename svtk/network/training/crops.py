"""The speaker network's batches: augmented crops, each labelled with a speaker at one speed."""

from dataclasses import dataclass

import numpy as np

from svtk.augment.policy import Policy
from svtk.augment.transforms import Augmentation
from svtk.network.inputs import FRAMES_A_SECOND, OUR_INPUT
from svtk.network.training.speech import SpeechCorpus
from svtk.network.training.speeds import at_speed

TEMPO = 0.85, 1.18  # so that the rate of speech does not give away a copy's speed
MASKED_BANDS = 8  # at most, in half of the crops


@dataclass(frozen=True, eq=False)
class SpeakerBatches:
    """Makes batches of (B, T, bands) float32 crops and their (B,) classes."""

    corpus: SpeechCorpus
    policy: Policy

    @property
    def classes(self) -> int:
        """Speakers times speeds."""
        return len(self.corpus.speakers) * len(self.policy.speeds)

    def _crop(self, rng: "np.random.Generator", frames: int) -> tuple[np.ndarray, int]:
        """The network's (frames, bands) input for augmented speech, and its class."""
        speed, tempo = int(rng.integers(len(speeds := self.policy.speeds))), rng.uniform(*TEMPO)
        speaker, audio = self.corpus.draw(rng, (frames * tempo + 2) / FRAMES_A_SECOND * speeds[speed])
        augmentation = Augmentation(tuple(self.policy.channel(rng)), int(rng.integers(1 << 31)))
        bands = OUR_INPUT.bands(augmentation.apply(at_speed(audio, speeds[speed])))[0]
        crop = OUR_INPUT.normalise(bands.take((np.arange(frames) * tempo).astype(int), axis=0, mode="clip"))
        if rng.random() < 0.5:
            first = rng.integers(crop.shape[1])
            crop[:, first : first + rng.integers(1, MASKED_BANDS + 1)] = 0
        return crop, speaker * len(speeds) + speed

    def __call__(self, rng: "np.random.Generator", count: int, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """`count` batches of `size` crops.

        No augmented audio is used twice, though that would be cheaper: a rare class's centre lies near its last crop,
        so the network would be rewarded for recognising the channel.
        """
        batches, shortest = [], self.policy.min_seconds
        for seconds in rng.uniform(shortest, max(shortest, self.policy.max_seconds), count):
            crops, classes = zip(*(self._crop(rng, round(seconds * FRAMES_A_SECOND)) for _ in range(size)), strict=True)
            batches.append((np.stack(crops), np.array(classes)))
        return batches
