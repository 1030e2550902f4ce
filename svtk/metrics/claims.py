"""A verdict on a claim that one system beats another, from paired draws of a bootstrap over speakers."""

from dataclasses import dataclass

import numpy as np

from svtk.errors import InputError
from svtk.metrics.bootstrap import interval

CONTRADICTED, TOO_CLOSE, HOLDS = VERDICTS = "contradicted", "too close to tell", "holds"  # from the worst for a claim
_DETECTABLE = 1.96 + 0.84  # standard errors: the 95% interval of a true gain this large leaves out zero 4 times in 5


def relative_gain(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """1 - the geometric mean of ours / theirs over the last axis, which lists errors such as the EER and the minDCF."""
    if not (np.all(ours > 0) and np.all(theirs > 0)):
        raise InputError("a relative gain needs errors above zero, in every draw of the speakers")
    return 1 - np.exp(np.log(ours / theirs).mean(-1))


@dataclass(frozen=True)
class Gain:
    """The share of a rival's errors that a system saves: 0.1 is a tenth fewer, and -1 twice as many."""

    value: float
    low: float  # of the 95% interval
    high: float
    detectable: float  # the smallest true gain that these speakers would show 4 times in 5

    @classmethod
    def of(cls, ours: np.ndarray, theirs: np.ndarray) -> "Gain":
        """From two (1 + draws, K) arrays: K errors as they are, and then in the same draws of speakers."""
        gains = relative_gain(ours, theirs)
        low, high = interval(gains[1:])
        return cls(float(gains[0]), low, high, float(1 - np.exp(-_DETECTABLE * np.log1p(-gains[1:]).std())))

    def verdict(self, claimed: float = 0.0, least: float = 0.0) -> str:
        """A claim holds if the interval is above `least`. Failing that, it is contradicted if it is below `claimed`.

        An interval that only includes zero contradicts nothing: it must also rule out the gain that was claimed.
        """
        if self.low > least:
            return HOLDS
        return CONTRADICTED if self.high < max(claimed, least) else TOO_CLOSE
