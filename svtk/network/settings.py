"""The options of `svtk train-network` and `svtk train-detector`. They can be read without torch."""

from dataclasses import dataclass

from svtk.augment.policy import Policy
from svtk.errors import InputError
from svtk.settings import check_settings, setting

# Most speakers of a small corpus have one session, so only the augmentation keeps a network from learning microphones.
POLICY = Policy(
    min_seconds=1.8, max_seconds=1.8, speeds=(0.81, 0.9, 1.0, 1.1, 1.21), clean_share=0.15, room_share=0.45,
    noise_share=0.55, hum_share=0.1, equaliser_share=0.4, band_share=0.2, clipping_share=0.1, loudspeaker_share=0.2,
    codec_share=0.38, min_snr=3.0, max_snr=27.0,
)  # fmt: skip


@dataclass(frozen=True)
class Schedule:
    """How long and how fast a network learns."""

    steps: int = setting(15000, "Updates of the weights.", 1, 1 << 31)
    batch: int = setting(64, "Crops in one update, in each process.", 2, 1 << 16)
    learning_rate: float = setting(0.003, "The highest rate. It then falls in a straight line to 0.", 1e-6, 1)
    weight_decay: float = setting(0.1, "Decoupled weight decay.", 0, 10)
    seed: int = setting(0, "Seed of the random choices.", 0, 1 << 31)

    def __post_init__(self) -> None:
        check_settings(self)


DETECTOR_SCHEDULE = Schedule(steps=4000, batch=32, learning_rate=0.005)


@dataclass(frozen=True)
class SpeakerTask:
    """The speaker network's size, and what it learns from."""

    planes: int = setting(32, "Channels of the convolutions over time and frequency.", 2, 1024)
    width: int = setting(256, "Channels of the layers over time; a multiple of 8.", 8, 8192)
    blocks: int = setting(3, "Residual blocks over time.", 0, 100)
    size: int = setting(192, "Dimensions of an embedding.", 2, 4096)
    margin: float = setting(0.2, "The additive margin, which rises to this over the first third of the steps.", 0, 1)
    scale: float = setting(28.0, "What the cosines are multiplied by, before the softmax.", 1, 256)
    balance: float = setting(0.7, "A speaker's crops grow as this power of their audio.", 0, 1)

    def __post_init__(self) -> None:
        check_settings(self)
        if self.width % 8:
            raise InputError(f"expected a width that is a multiple of 8, found {self.width}")
