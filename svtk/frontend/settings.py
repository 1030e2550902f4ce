"""Every choice that a front end makes. The defaults are the Taylor paper's."""

from dataclasses import asdict, dataclass
from typing import Any

from svtk.errors import InputError
from svtk.settings import check_settings, setting

NETWORK_DETECTOR = "network", "silero"  # the second is its name in stored models and in scripts
_ADDED_AFTER_VERSION_1 = ("noise_margin", "pad_edges", "context")


@dataclass(frozen=True)
class FrontEnd:
    """The options of `svtk extract-features`, under the same names."""

    sample_rate: int = setting(8000, "Hz. Audio at a higher rate is resampled; a lower rate is an error.", 1000, 96000)
    frame_length: float = setting(20.0, "Milliseconds.", 5, 200)
    frame_shift: float = setting(10.0, "Milliseconds.", 1, 200)
    preemphasis: float = setting(0.97, "Pre-emphasis coefficient.", 0, 1)
    window: str = setting("hamming", "Window function.", "hamming", "hann", "povey", "rectangular")
    low_freq: float = setting(300.0, "Lower edge of the first band, Hz.", 0, 48000)
    high_freq: float = setting(3400.0, "Upper edge of the last band, Hz.", 1, 48000)
    num_bands: int = setting(24, "Triangular bands.", 2, 256)
    band_scale: str = setting("mel", "Spacing of the bands.", "mel", "linear")
    num_ceps: int = setting(16, "Cepstra kept, c0 included unless it is dropped.", 1, 256)
    c0: str = setting("drop", "Drop c0, keep it, or replace it by the log energy.", "drop", "keep", "energy")
    lifter: float = setting(0.0, "Sinusoidal lifter; 0 for none.", 0, 1000)
    rasta: bool = setting(True, "RASTA filtering.")
    rasta_pole: float = setting(0.98, "The RASTA filter's pole.", 0, 0.9999)
    warp: bool = setting(False, "Feature warping, before the deltas.")
    warp_window: int = setting(301, "Frames in the warping window.", 3, 10001)
    deltas: int = setting(1, "Orders of deltas appended.", 0, 3)
    delta_window: int = setting(2, "Frames on each side of a delta.", 1, 20)
    sliding_mean: int = setting(0, "Subtract the mean of this many surrounding frames; 0 for none.", 0, 100000)
    vad: str = setting(
        "peak",
        "Speech detector: --vad-range, our network and then --vad-range, Kaldi's compute-vad, or none.",
        *("peak", *NETWORK_DETECTOR, "kaldi", "none"),
    )
    vad_range: float = setting(30.0, "Speech is within this many dB of the 99th percentile of energy.", 1, 200)
    noise_margin: float = setting(0.0, "Drop frames within this many dB of the noise floor, up to half of all.", 0, 100)
    normalise: str = setting(
        "mean",
        "Normalisation over the speech frames; level removes the mean of c0 alone.",
        *("none", "level", "mean", "mean-variance"),
    )
    pad_edges: bool = setting(False, "Mirror the ends, for one frame every shift: Kaldi's --snip-edges=false.")
    context: int = setting(0, "Replace each frame by the DCT over time of this many around it; 0 for none.", 0, 64)

    def __post_init__(self) -> None:
        check_settings(self)
        if not self.low_freq < self.high_freq <= self.sample_rate / 2:
            raise InputError(
                f"expected low-freq < high-freq <= {self.sample_rate / 2:g} Hz (half the sample rate), "
                f"found {self.low_freq:g} and {self.high_freq:g}"
            )
        if self.num_ceps + (self.c0 == "drop") > self.num_bands:
            raise InputError(f"{self.num_bands} bands cannot give {self.num_ceps} cepstra with c0={self.c0}")
        if self.normalise == "level" and self.c0 == "drop":
            raise InputError("normalise=level needs c0, found c0=drop")

    def record(self) -> dict[str, Any]:
        """The settings as provenance. Later ones are left out while they do nothing, so stored models still agree."""
        return {name: value for name, value in asdict(self).items() if value or name not in _ADDED_AFTER_VERSION_1}

    @property
    def uses_detector(self) -> bool:
        """Whether the speech detector's network chooses its frames."""
        return self.vad in NETWORK_DETECTOR

    @property
    def frame_samples(self) -> int:
        """The length of a frame, in samples."""
        return int(self.sample_rate * self.frame_length / 1000)

    @property
    def shift_samples(self) -> int:
        """The distance from one frame's start to the next, in samples."""
        return int(self.sample_rate * self.frame_shift / 1000)

    def frame_starts(self, samples: int) -> range:
        """Where each frame of a recording of this many samples starts. With `pad_edges`, the first starts before 0."""
        length, shift = self.frame_samples, self.shift_samples
        if not self.pad_edges:
            return range(0, samples - length + 1, shift)
        first = shift // 2 - length // 2
        return range(first, first + (samples + shift // 2) // shift * shift, shift)
