"""What can happen to a recording. Each transform is its parameters; `rng` gives only what differs from take to take."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np

from svtk.audio.resampling import with_soxr
from svtk.audio.sound import Audio
from svtk.augment.codecs import through_codec
from svtk.augment.filters import convolve, frequencies, response_with, smooth_curve
from svtk.augment.sounds import read_sound

TELEPHONE_RATE = 8000


class Transform(Protocol):
    """A frozen dataclass that alters audio."""

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The altered audio."""


def _deviation(samples: np.ndarray) -> float:
    """`samples.std()`, in a quarter of its time."""
    centred = samples - np.einsum("i->", samples) / len(samples)
    return math.sqrt(centred @ centred / len(samples))


def _like(audio: Audio, samples: np.ndarray, decibels: float = 0.0) -> Audio:
    """The float32 samples, scaled in place to the level of `audio` plus `decibels`."""
    samples *= 10 ** (decibels / 20) * _deviation(audio.samples) / max(_deviation(samples), 1e-12)
    return Audio(samples, audio.rate)


def _filter(audio: Audio, response: np.ndarray) -> Audio:
    """The audio through an impulse response, at its own level."""
    return _like(audio, convolve(audio.samples, response))


@dataclass(frozen=True)
class Crop:
    """Keep `seconds`, starting `place` (0 to 1) of the way through what is to spare."""

    seconds: float
    place: float

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The stretch, or all of a shorter recording."""
        length = round(self.seconds * audio.rate)
        start = int(self.place * max(0, len(audio.samples) - length))
        return Audio(audio.samples[start : start + length], audio.rate)


@dataclass(frozen=True)
class Speed:
    """Play `factor` times as fast, which raises pitch and formants alike: another voice."""

    factor: float

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The audio, resampled."""
        return audio.at(audio.rate, self.factor)


@dataclass(frozen=True)
class Room:
    """A simulated room: the direct sound, a few early echoes, and a tail that dies sooner at high frequencies."""

    t60: float  # seconds for the tail to fall by 60 dB
    direct: float  # dB by which the direct sound's energy is above the rest
    shape: int  # seed of the echoes

    def response(self, rate: int) -> np.ndarray:
        """(t60 x rate,) float32, with the direct sound first."""
        rng, time = np.random.default_rng(self.shape), np.arange(int(self.t60 * rate) + 2, dtype=np.float32) / rate
        noise, fall = rng.standard_normal(len(time) + 3).astype(np.float32), time * float(-3 * np.log(10) / self.t60)
        dull = 0.25 * (noise[:-3] + noise[1:-2] + noise[2:-1] + noise[3:])
        tail = dull * np.exp(fall) + (noise[3:] - dull) * np.exp(fall * rng.uniform(1, 2))
        tail[: rate // 100 + 1] *= np.minimum(time[: rate // 100 + 1] / 0.01, 1)
        echoes = (rng.uniform(0.001, 0.03, 6) * rate).astype(int).clip(1, len(time) - 1)
        tail[echoes] += rng.uniform(-0.3, 0.3, 6) * np.linalg.norm(tail)
        tail *= 10 ** (-self.direct / 20) / np.linalg.norm(tail)
        tail[0] = 1
        return tail

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The audio in the room, at its own level."""
        return _filter(audio, self.response(audio.rate))


@dataclass(frozen=True)
class RecordedRoom:
    """The impulse response in a file."""

    path: str

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The audio in the room, at its own level."""
        return _filter(audio, read_sound(self.path, audio.rate, 2.0, 0.0))


def _mix(audio: Audio, noise: np.ndarray, snr: float) -> Audio:
    """10 log10 of the audio's variance over the float32 noise's is `snr`. The noise is scaled in place."""
    return Audio(audio.samples + _like(audio, noise, -snr).samples, audio.rate)


@dataclass(frozen=True)
class Noise:
    """Gaussian noise with a random spectrum, whose level may drift."""

    snr: float  # dB
    slope: float  # dB an octave
    drift: float  # deviation of its level, dB
    shape: int  # seed of the spectrum's bumps

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The audio with the noise added."""
        octaves, count = np.log2(np.maximum(frequencies(audio.rate), 80)), len(audio.samples)
        gains = self.slope * octaves + smooth_curve(np.random.default_rng(self.shape), audio.rate, 4)
        noise = convolve(rng.standard_normal(count, np.float32), response_with(gains - gains.max()))
        step = audio.rate // 3  # samples between the knots of the level, which is straight from one to the next
        knots = (10 ** (rng.normal(0, self.drift, (-(-count // step) + 1, 1)) / 20)).astype(np.float32)
        level = knots[:-1] + np.diff(knots, axis=0) * (np.arange(step, dtype=np.float32) / step)
        return _mix(audio, noise * level.ravel()[:count], self.snr)


@dataclass(frozen=True)
class RecordedNoise:
    """A stretch of the noise in a file, repeated if it is short."""

    snr: float  # dB
    path: str

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The audio with the noise added."""
        noise = read_sound(self.path, audio.rate, max(audio.seconds, 10), rng.random())
        rolled = np.roll(noise, rng.integers(len(noise)))[: len(audio.samples)]
        return _mix(audio, np.resize(rolled, len(audio.samples)), self.snr)


@dataclass(frozen=True)
class Hum:
    """A steady tone with its harmonics, as from the mains, a motor or a fan."""

    snr: float  # dB
    pitch: float  # Hz
    shape: int  # seed of the harmonics' number and strengths

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The audio with the hum added."""
        shape, size = np.random.default_rng(self.shape), 4096
        count = max(1, min(int(shape.integers(3, 60)), int(audio.rate / 2 / self.pitch) - 1))
        strengths = np.arange(1, count + 1) ** -shape.uniform(0, 1.5) * 10 ** (shape.normal(0, 5, count) / 20)
        period = np.fft.irfft(np.append(0, strengths * np.exp(2j * np.pi * rng.random(count))), size)
        phases = (np.arange(len(audio.samples)) * (self.pitch / audio.rate * size)).astype(np.int64)
        return _mix(audio, period.astype(np.float32)[phases & (size - 1)], self.snr)


@dataclass(frozen=True)
class Equaliser:
    """A microphone's or loudspeaker's colour: a random smooth curve with a few narrow resonances."""

    depth: float  # deviation of the curve, dB
    shape: int  # its seed

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The filtered audio, at its own level."""
        shape, hertz = np.random.default_rng(self.shape), frequencies(audio.rate)
        gains = smooth_curve(shape, audio.rate, self.depth)
        for centre in np.exp(shape.uniform(np.log(150), np.log(7500), shape.integers(6))):
            gains += shape.normal(0, self.depth) / (1 + ((hertz - centre) / (centre * shape.uniform(0.04, 0.2))) ** 2)
        return _filter(audio, response_with(gains))


@dataclass(frozen=True)
class BandLimit:
    """A pass band with Butterworth slopes."""

    low: float  # Hz
    high: float  # Hz
    order: int  # each slope is 6 x order dB an octave

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The filtered audio, at its own level."""
        hertz = np.maximum(frequencies(audio.rate), 1)
        beyond = (self.low / hertz) ** (2 * self.order) + (hertz / self.high) ** (2 * self.order)
        return _filter(audio, response_with(-10 * np.log10(1 + beyond)))


@dataclass(frozen=True)
class Loudspeaker:
    """A small loudspeaker or a poor microphone: a ringing case, strong colour, and little bass."""

    shape: int  # seed of all three

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The filtered audio, at its own level."""
        shape = np.random.default_rng(self.shape)
        case = Room(shape.uniform(0.01, 0.15), shape.uniform(-10, 8), self.shape).response(audio.rate)
        colour = Equaliser(shape.uniform(3, 11), self.shape)
        band = BandLimit(shape.uniform(80, 800), shape.uniform(2500, 9000), int(shape.integers(1, 5)))
        response = Audio(np.pad(case, audio.rate // 50), audio.rate)
        return _filter(audio, band.apply(colour.apply(response, rng), rng).samples)


@dataclass(frozen=True)
class Clipping:
    """An overloaded input."""

    overload: float  # dB by which the peak passes the limit
    soft: bool  # tanh, or a hard limit

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The clipped audio, at its own level."""
        gain = 10 ** (self.overload / 20) / max(np.abs(audio.samples).max(), 1e-12)
        driven = np.multiply(audio.samples, gain, dtype=np.float32)
        return _like(audio, np.tanh(driven) if self.soft else driven.clip(-1, 1))


def _for_telephone(audio: Audio) -> np.ndarray:
    """The samples at 8 kHz. A codec turns a change in their last bit into other noise, which a seed must not allow."""
    return audio.samples if audio.rate == TELEPHONE_RATE else with_soxr(audio.samples, audio.rate, TELEPHONE_RATE)


@dataclass(frozen=True)
class Codec:
    """The telephone: 8 kHz, through one of its codecs."""

    name: str  # a key of CODECS

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The coded audio, at 8 kHz."""
        return Audio(through_codec(_for_telephone(audio), self.name), TELEPHONE_RATE)


@dataclass(frozen=True)
class Imaging:
    """Telephone audio that was upsampled with no proper filter, so that its spectrum is mirrored above 4 kHz."""

    blend: float  # from 0, which repeats each sample, to 0.5, which interpolates in a straight line

    def apply(self, audio: Audio, rng: "np.random.Generator") -> Audio:
        """The audio at 16 kHz."""
        held = np.repeat(_for_telephone(audio), 2)
        return Audio(held + np.float32(self.blend) * (np.append(held[1:], held[-1:]) - held), 2 * TELEPHONE_RATE)


@dataclass(frozen=True)
class Augmentation:
    """Transforms in order, and the seed of their takes. Another seed is another recording over the same channel."""

    transforms: tuple[Transform, ...] = ()
    seed: int = 0

    @property
    def speed(self) -> float:
        """How many times as fast the result plays."""
        return next((each.factor for each in self.transforms if isinstance(each, Speed)), 1.0)

    def apply(self, audio: Audio) -> Audio:
        """The altered audio, which has the same rate, or 8 kHz after a codec."""
        return apply_each([self], [audio])[0]

    def record(self) -> dict[str, Any]:
        """Everything that was done, for JSON."""
        done = [{"transform": type(each).__name__} | asdict(each) for each in self.transforms]  # type: ignore[call-overload]
        return {"seed": self.seed, "transforms": done}


def apply_each(augmentations: Sequence[Augmentation], sounds: Sequence[Audio]) -> list[Audio]:
    """Each sound after its own augmentation.

    Transforms of one kind run together, so that their code stays in the cache. That matters on short crops.
    """
    altered, rngs = list(sounds), [np.random.default_rng(each.seed) for each in augmentations]
    steps = [
        (place, type(transform).__name__, number)
        for number, augmentation in enumerate(augmentations)
        for place, transform in enumerate(augmentation.transforms)
        if len(sounds[number].samples)
    ]
    for place, _, number in sorted(steps):
        altered[number] = augmentations[number].transforms[place].apply(altered[number], rngs[number])
    return altered
