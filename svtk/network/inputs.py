"""What a network hears: a log mel filter bank, floored, less each band's mean."""

import json
import math
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from svtk.audio.sound import FULL_SCALE, Audio
from svtk.frontend import trajectories
from svtk.frontend.filter_bank import filter_bank
from svtk.frontend.settings import FrontEnd
from svtk.frontend.speech import DB_PER_NEPER

RATE = 16000  # Hz
FRAMES_A_SECOND = 100
METADATA_KEY = "svtk_front_end"  # under which an ONNX file of ours states its `NetworkInput`


@dataclass(frozen=True)
class NetworkInput:
    """Kaldi's filter bank at 16 kHz, with frames of 25 ms every 10 ms and no dither."""

    num_bands: int = 80
    high_freq: float = RATE / 2  # Hz
    window: str = "povey"
    full_scale: float = FULL_SCALE  # of the samples
    floor_db: float = 0.0  # bands are floored this far under their mean energy; 0 for no floor

    @cached_property
    def front_end(self) -> FrontEnd:
        """Its frames and bands. The detector alone chooses frames, since networks learn from weak ones too."""
        return FrontEnd(
            sample_rate=RATE, frame_length=25.0, window=self.window, low_freq=20.0, high_freq=self.high_freq,
            num_bands=self.num_bands, vad="network", vad_range=200.0,
        )  # fmt: skip

    def bands(self, audio: Audio) -> tuple[np.ndarray, np.ndarray]:
        """(T, num_bands) log energies of the bands, and (T,) of the frames, from audio at any rate."""
        return filter_bank(audio.at(RATE).samples, self.front_end, self.full_scale)

    def normalise(self, bands: np.ndarray) -> np.ndarray:
        """(T, num_bands) log energies -> the same, floored and less each band's mean.

        The floor hides whatever faint noise lies in the bands that a telephone left empty, so one network serves 8 and
        16 kHz.
        """
        if self.floor_db:
            mean = float(np.exp(bands).sum()) / bands.size
            bands = np.maximum(bands, math.log(mean) - self.floor_db / DB_PER_NEPER.item())
        return trajectories.normalise(bands, variance=False)

    def metadata(self) -> dict[str, str]:
        """The entry that states these settings in an ONNX file."""
        return {METADATA_KEY: json.dumps(asdict(self))}


OUR_INPUT = NetworkInput(num_bands=64, high_freq=7600.0, window="hamming", floor_db=45.0)
MODEL_KINDS = {"wespeaker": NetworkInput(window="hamming"), "3d-speaker": NetworkInput(full_scale=1.0)}
