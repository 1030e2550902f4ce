"""The analyser of branches that need a recording's frames, and not only sums over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtk.audio.sound import Audio
from svtk.errors import NoSpeech
from svtk.frontend.settings import FrontEnd
from svtk.gmm.model import Gmm
from svtk.system.analysers import GmmAnalyser, features


@dataclass(frozen=True, eq=False)
class FrameAnalyser:
    """A summary is the (T, D) speech frames. Words could be had back from them, so a store does not keep it."""

    front_end: FrontEnd
    ubms: tuple[Gmm, ...]  # the one that fits a side best gives its qualities
    min_frames: int = 1

    reveals_speech = True

    @property
    def rate(self) -> int:
        """The sample rate that the front end works at, in Hz."""
        return self.front_end.sample_rate

    def summarise(self, audio: Audio, activity: np.ndarray) -> np.ndarray:
        """Audio and the mask of its speech -> (T, D) features. Under `min_frames` raises `NoSpeech`."""
        if len(frames := features(self.front_end, audio, activity)) < self.min_frames:
            raise NoSpeech(f"too little speech: expected {self.min_frames} frames, found {len(frames)}")
        return frames

    def qualities(self, summaries: Sequence[np.ndarray]) -> np.ndarray:
        """One side's frames -> the (3,) quality measures of `GmmAnalyser`, under the UBM that fits best."""
        analysers = (GmmAnalyser(self.front_end, ubm) for ubm in self.ubms)
        return max((each.qualities(list(map(each.of_frames, summaries))) for each in analysers), key=lambda own: own[0])
