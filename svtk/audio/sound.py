"""One channel of sound in memory."""

from dataclasses import dataclass

import numpy as np

from svtk.audio.resampling import change_rate

FULL_SCALE = 32768.0


@dataclass(frozen=True, eq=False)
class Audio:
    """Mono samples on the 16-bit scale, where full scale is 32768."""

    samples: np.ndarray  # (N,) float32 values, from -32768 to 32768
    rate: int  # the sample rate, in Hz
    excerpt: tuple[tuple[float, float], ...] = ()  # the seconds of its file that it joins, if it is not all of them

    @property
    def seconds(self) -> float:
        """The duration, in seconds."""
        return len(self.samples) / self.rate

    def at(self, rate: int, speed: float = 1.0) -> "Audio":
        """The same sound at another rate, played `speed` times as fast."""
        if rate == self.rate * speed:
            return Audio(self.samples, rate)
        return Audio(change_rate(self.samples, self.rate * speed, rate), rate)
