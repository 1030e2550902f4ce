"""Every choice that a front end makes. The defaults are the Taylor paper's."""

from dataclasses import dataclass, field, fields
from typing import Any

from svtk.errors import InputError


def _setting(default: Any, doc: str, *allowed: Any) -> Any:
    """`allowed` is the choices of a string, or the lowest and highest value of a number."""
    return field(default=default, metadata={"help": doc, "allowed": allowed})


@dataclass(frozen=True)
class FrontEnd:
    sample_rate: int = _setting(8000, "Hz. Audio at a higher rate is resampled; a lower rate is an error.", 1000, 96000)
    frame_length: float = _setting(20.0, "Milliseconds.", 5, 200)
    frame_shift: float = _setting(10.0, "Milliseconds.", 1, 200)
    preemphasis: float = _setting(0.97, "Pre-emphasis coefficient.", 0, 1)
    window: str = _setting("hamming", "Window function.", "hamming", "hann", "povey", "rectangular")
    low_freq: float = _setting(300.0, "Lower edge of the first band, Hz.", 0, 48000)
    high_freq: float = _setting(3400.0, "Upper edge of the last band, Hz.", 1, 48000)
    num_bands: int = _setting(24, "Triangular bands.", 2, 256)
    band_scale: str = _setting("mel", "Spacing of the bands.", "mel", "linear")
    num_ceps: int = _setting(16, "Cepstra kept, c0 included unless it is dropped.", 1, 256)
    c0: str = _setting("drop", "Drop c0, keep it, or replace it by the log energy.", "drop", "keep", "energy")
    lifter: float = _setting(0.0, "Sinusoidal lifter; 0 for none.", 0, 1000)
    rasta: bool = _setting(True, "RASTA filtering.")
    rasta_pole: float = _setting(0.98, "The RASTA filter's pole.", 0, 0.9999)
    warp: bool = _setting(False, "Feature warping, before the deltas.")
    warp_window: int = _setting(301, "Frames in the warping window.", 3, 10001)
    deltas: int = _setting(1, "Orders of deltas appended.", 0, 3)
    delta_window: int = _setting(2, "Frames on each side of a delta.", 1, 20)
    sliding_mean: int = _setting(0, "Subtract the mean of this many surrounding frames; 0 for none.", 0, 100000)
    vad: str = _setting("peak", "Speech detector: --vad-range, Kaldi's compute-vad, or none.", "peak", "kaldi", "none")
    vad_range: float = _setting(30.0, "Speech is within this many dB of the 99th percentile of energy.", 1, 200)
    normalise: str = _setting("mean", "Normalisation over the speech frames.", "none", "mean", "mean-variance")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, allowed = getattr(self, setting.name), setting.metadata["allowed"]
            if isinstance(setting.default, str):
                if value not in allowed:
                    raise InputError(f"expected {setting.name} to be one of {allowed}, found {value!r}")
            elif allowed and not allowed[0] <= value <= allowed[1]:
                raise InputError(f"expected {setting.name} from {allowed[0]} to {allowed[1]}, found {value}")
        if not self.low_freq < self.high_freq <= self.sample_rate / 2:
            raise InputError(
                f"expected low-freq < high-freq <= {self.sample_rate / 2:g} Hz (half the sample rate), "
                f"found {self.low_freq:g} and {self.high_freq:g}"
            )
        if self.num_ceps + (self.c0 == "drop") > self.num_bands:
            raise InputError(f"{self.num_bands} bands cannot give {self.num_ceps} cepstra with c0={self.c0}")

    @property
    def frame_samples(self) -> int:
        return int(self.sample_rate * self.frame_length / 1000)

    @property
    def shift_samples(self) -> int:
        return int(self.sample_rate * self.frame_shift / 1000)
