"""Trials whose test holds several voices, of which any may be the speaker's.

The likelihood ratio of such a trial is the mean of the voices' ratios. That is Bayes' rule if each is as likely to be
the speaker, and it means that a stranger gains nothing from the company that they keep.
"""

from typing import NamedTuple

import numpy as np

from svtk.system.calibration.evidence import Pairs


class AnyVoice(NamedTuple):
    """What `System.any_voice` returns, for N trials that are M trials of single voices."""

    values: np.ndarray  # (N,) log-likelihood ratios, or with no calibration the highest scores
    of_voices: np.ndarray  # (M,) what each voice counted for
    greeted: np.ndarray  # (M,) whether the voice may be a greeting that the model holds too, and so is held below 0


class VoiceTrials(NamedTuple):
    """N trials as M trials of single voices, in which those of one trial are consecutive."""

    pairs: Pairs  # (M,) rows of models and of voices
    counts: np.ndarray  # (N,) the voices of each trial

    @classmethod
    def of(cls, pairs: Pairs, owners: np.ndarray) -> "VoiceTrials":
        """From N trials, as (N,) rows of models and numbers of tests, and the (V,) numbers of the voices' tests."""
        order, sizes = np.argsort(owners, kind="stable"), np.bincount(owners)
        counts = sizes[pairs[1]]
        places = np.arange(counts.sum()) + np.repeat(sizes.cumsum()[pairs[1]] - counts.cumsum(), counts)
        return cls((np.repeat(pairs[0], counts), order[places]), counts)

    def highest(self, scores: np.ndarray) -> np.ndarray:
        """(M,) scores -> the (N,) highest of each trial, for scores that are no likelihood ratios."""
        return np.maximum.reduceat(scores, self.counts.cumsum() - self.counts)

    def ratios(self, ratios: np.ndarray) -> np.ndarray:
        """(M,) log-likelihood ratios -> those of the N trials: log(mean(exp(ratios)))."""
        return np.logaddexp.reduceat(ratios, self.counts.cumsum() - self.counts) - np.log(self.counts)
