"""How often each transform is drawn, and how strongly."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtk.augment import transforms as t
from svtk.augment.codecs import CODECS
from svtk.augment.sounds import list_sounds
from svtk.errors import InputError
from svtk.settings import check_settings, setting

KINDS = "room", "noise", "hum", "equaliser", "band", "clipping", "codec"  # in the order that a recording meets them


@dataclass(frozen=True)
class Policy:
    """A copy is cropped and played at one of the speeds. Unless it stays clean, it then meets each kind by chance."""

    min_seconds: float = setting(4.0, "The shortest crop.", 0.1, 3600)
    max_seconds: float = setting(12.0, "The longest crop; 0 keeps whole recordings.", 0, 3600)
    speeds: tuple[float, ...] = setting((0.9, 1.0, 1.1), "Speeds to draw from; each makes another speaker.", 0.5, 2)
    clean_share: float = setting(0.3, "Share of the copies that meet none of the channels below but a codec.", 0, 1)
    room_share: float = setting(0.35, "Share of the others in a room.", 0, 1)
    noise_share: float = setting(0.5, "Share with added noise.", 0, 1)
    hum_share: float = setting(0.1, "Share with a steady hum.", 0, 1)
    equaliser_share: float = setting(0.5, "Share through a random equaliser.", 0, 1)
    band_share: float = setting(0.2, "Share with a narrower band.", 0, 1)
    clipping_share: float = setting(0.12, "Share that are clipped.", 0, 1)
    loudspeaker_share: float = setting(0.0, "Share through a small loudspeaker or a poor microphone.", 0, 1)
    codec_share: float = setting(0.0, "Share of all copies that end at 8 kHz in a telephone codec.", 0, 1)
    min_snr: float = setting(4.0, "The lowest signal-to-noise ratio, dB.", -20, 100)
    max_snr: float = setting(25.0, "The highest signal-to-noise ratio, dB.", -20, 100)
    noise_folder: str = setting("", "Recorded noises, for half of the noisy copies. Default: all are generated.")
    room_folder: str = setting("", "Recorded impulse responses. Default: rooms are simulated.")

    def __post_init__(self) -> None:
        check_settings(self)
        if 0 < self.max_seconds < self.min_seconds or self.max_snr < self.min_snr or not self.speeds:
            raise InputError("expected min-seconds <= max-seconds, min-snr <= max-snr, and at least one speed")
        self._noises, self._rooms  # noqa: B018 (an empty folder is refused before any work)

    @cached_property
    def _noises(self) -> list[str]:
        return list_sounds(self.noise_folder) if self.noise_folder else []

    @cached_property
    def _rooms(self) -> list[str]:
        return list_sounds(self.room_folder) if self.room_folder else []

    def share(self, kind: str) -> float:
        """The chance of one of KINDS."""
        return getattr(self, f"{kind}_share")

    def transform(self, kind: str, rng: "np.random.Generator") -> t.Transform:
        """A random transform of one of KINDS."""
        shape, snr, toss = int(rng.integers(1 << 31)), rng.uniform(self.min_snr, self.max_snr), rng.random() < 0.5
        match kind:
            case "room" if self._rooms:
                return t.RecordedRoom(self._rooms[shape % len(self._rooms)])
            case "room":
                return t.Room(rng.uniform(0.1, 0.9), rng.uniform(-8, 12), shape)
            case "noise" if self._noises and toss:
                return t.RecordedNoise(snr, self._noises[shape % len(self._noises)])
            case "noise":
                return t.Noise(snr, rng.uniform(-7, 2), max(0, rng.uniform(-6, 6)), shape)
            case "hum":
                return t.Hum(snr, float(np.exp(rng.uniform(np.log(45), np.log(130 if toss else 1000)))), shape)
            case "equaliser":
                return t.Equaliser(rng.uniform(1, 8), shape)
            case "band":
                high = np.exp(rng.uniform(np.log(2800), np.log(9000)))
                return t.BandLimit(rng.uniform(50, 450), float(high), int(rng.integers(2, 11)))
            case "loudspeaker":
                return t.Loudspeaker(shape)
            case "clipping":
                return t.Clipping(rng.uniform(4, 26), toss)
        return t.Codec("gsm" if toss else list(CODECS)[shape % len(CODECS)])

    def channel(self, rng: "np.random.Generator") -> list[t.Transform]:
        """The transforms of one copy, after its crop and speed."""
        clean = rng.random() < self.clean_share
        kinds = [kind for kind in KINDS if rng.random() < self.share(kind) and (kind == "codec" or not clean)]
        if self.loudspeaker_share and not clean and rng.random() < self.loudspeaker_share:
            kinds.insert(int("room" in kinds), "loudspeaker")
        return [self.transform(kind, rng) for kind in kinds]

    def draw(self, rng: "np.random.Generator", seconds: float = np.inf) -> t.Augmentation:
        """One copy of a recording that lasts `seconds`."""
        start: list[t.Transform] = []
        if self.max_seconds:
            start.append(t.Crop(min(rng.uniform(self.min_seconds, self.max_seconds), seconds), rng.random()))
        if (speed := float(rng.choice(self.speeds))) != 1:
            start.append(t.Speed(speed))
        return t.Augmentation((*start, *self.channel(rng)), int(rng.integers(1 << 31)))
