"""Training the speech detector, on scenes of speech, pauses, noise, tones and music."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from svtk.audio.sound import Audio
from svtk.augment.policy import Policy
from svtk.augment.sounds import list_sounds, read_sound
from svtk.augment.transforms import Augmentation, Speed
from svtk.augment.tunes import random_tune
from svtk.corpus.sessions import Session
from svtk.corpus.synthetic import RATE as SYNTHETIC_RATE
from svtk.corpus.synthetic import Voice
from svtk.frontend.detector import CHUNK, FRONT_END, RATE, log_bands, network_input
from svtk.frontend.speech import loud_chunks
from svtk.network.settings import Schedule
from svtk.network.training.export import to_onnx
from svtk.network.training.layers import Convolution, Dense
from svtk.network.training.loop import fit
from svtk.network.training.speech import SpeechCorpus

SCENE = 112  # chunks: 3.6 s
SECONDS = SCENE * CHUNK / RATE
REUSE = 12  # scenes that one clip is mixed into. Scenes are mixed from band energies, which costs next to nothing
LONGEST_SOUND = 150.0  # seconds that are kept of a file of noise or music
SYNTHETIC_SHARE = 0.03  # of the speech: text-to-speech voices are speech too
WORDS_SHARE = 0.25  # a detector that has heard only sentences takes a single word for a bark or a sneeze
CHANNELS = Policy(
    clean_share=0.3, room_share=0.3, noise_share=0.0, hum_share=0.0, equaliser_share=0.4, band_share=0.35,
    clipping_share=0.1, loudspeaker_share=0.1, codec_share=0.3,
)  # fmt: skip
NEPERS_A_DB = np.log(10) / 10


class Detector(nn.Module):
    """Convolutions over time and frequency, then residual layers that see a second on each side."""

    def __init__(self, planes: int = 16, width: int = 64) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            Convolution(1, planes, (5, 3), (2, 2)), Convolution(planes, planes, (3, 3), (1, 2))
        )
        self.first = Dense(planes * FRONT_END.num_bands // 4, width)
        self.layers = nn.ModuleList(Dense(width, width, 3, dilation) for dilation in (1, 2, 4, 8, 12, 1))
        self.last = nn.Linear(width, 1)

    def forward(self, bands: Tensor) -> Tensor:
        """(B, 2 C, bands) -> (B, C) log odds of speech."""
        x = self.convolutions(bands[:, :, :, None].permute(0, 3, 1, 2) / 4)
        x = self.first(x.permute(0, 2, 3, 1).flatten(2)).relu()
        for layer in self.layers:
            x = x + layer(x).relu()
        return self.last(x)[:, :, 0]


class _Loss(nn.Module):
    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, bands: Tensor, labels: Tensor, done: float) -> Tensor:
        return functional.binary_cross_entropy_with_logits(self.detector(bands).float(), labels)


def _energies(audio: Audio, rng: "np.random.Generator") -> np.ndarray:
    """(2 SCENE, bands) energies of audio after a random channel, scaled so that its loudest chunks have variance 1."""
    altered = Augmentation(tuple(CHANNELS.channel(rng)), int(rng.integers(1 << 31))).apply(audio).at(RATE)
    samples = np.resize(altered.samples, SCENE * CHUNK)
    return np.exp(log_bands(samples)) / np.float32(np.percentile(samples.reshape(SCENE, -1).var(1), 98) + 1e-3)


def _turns(rng: "np.random.Generator") -> np.ndarray:
    """A (SCENE,) mask of runs that last from a word to several seconds, with gaps like them."""
    lengths = np.exp(rng.uniform(np.log(9), np.log(70), 16)).astype(int)
    return np.repeat(np.arange(16) % 2 == rng.integers(2), lengths)[:SCENE]


@dataclass(frozen=True, eq=False)
class Scenes:
    """Makes batches of (B, 2 SCENE, bands) inputs and their (B, SCENE) labels."""

    corpus: SpeechCorpus
    words: SpeechCorpus  # single words, with the pauses around them
    sounds: list[list[np.ndarray]]  # at 16 kHz, for each folder of noise or music

    def _speech(self, rng: "np.random.Generator") -> tuple[np.ndarray, np.ndarray]:
        """Energies, and labels from the level of the clean speech: without clicks, and with short gaps filled."""
        if rng.random() < SYNTHETIC_SHARE:
            audio = Audio(3e4 * Voice.draw(rng, rng.choice(["f", "m"])).speak(rng, SECONDS), SYNTHETIC_RATE).at(RATE)
        else:
            speed, corpus = rng.uniform(0.85, 1.15), self.words if rng.random() < WORDS_SHARE else self.corpus
            audio = Speed(speed).apply(corpus.draw(rng, SECONDS * speed)[1], rng)
        audio = Audio(np.resize(audio.samples, SCENE * CHUNK).astype(np.float32), RATE)
        labels = ndimage.grey_opening(ndimage.grey_closing(loud_chunks(audio), 5), 3)
        return _energies(audio, rng), labels

    def _sound(self, rng: "np.random.Generator") -> np.ndarray:
        """Energies of a recorded sound at a random speed, or of a made-up tune."""
        if (kind := rng.integers(-1, 2 * len(self.sounds)) // 2) < 0:
            return _energies(random_tune(rng, SECONDS, RATE), rng)
        sound, speed = self.sounds[kind][rng.integers(len(self.sounds[kind]))], np.exp(rng.uniform(-0.5, 0.4))
        wanted = int(SECONDS * RATE * speed)
        start = rng.integers(max(1, len(sound) - wanted))
        gap = int(rng.uniform(0, 0.5) * RATE)  # between the repeats of a short sound
        samples = np.resize(np.pad(sound[start : start + wanted], (0, gap)), wanted)
        return _energies(Audio(samples, RATE).at(RATE, speed), rng)

    def _noise(self, rng: "np.random.Generator") -> np.ndarray:
        """Energies of a made-up noise or hum."""
        faint = Audio(100 * rng.standard_normal(SCENE * CHUNK, np.float32), RATE)
        noise = replace(CHANNELS.transform("noise" if rng.random() < 0.8 else "hum", rng), snr=-40.0)  # type: ignore[type-var]
        return _energies(noise.apply(faint, rng), rng)

    def __call__(self, rng: "np.random.Generator", count: int, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """`count` batches of `size` scenes."""
        clips = 1 + count * size // REUSE
        voices, sounds = [self._speech(rng) for _ in range(clips // 2 + 1)], [self._sound(rng) for _ in range(clips)]
        noises = [self._noise(rng) for _ in range(clips // 8 + 1)]

        def pick(among: list[np.ndarray], lowest_db: float, highest_db: float) -> np.ndarray:
            clip = np.roll(among[rng.integers(len(among))], rng.integers(2 * SCENE), 0)
            return clip * np.float32(np.exp(rng.uniform(lowest_db, highest_db) * NEPERS_A_DB))

        def scene() -> tuple[np.ndarray, np.ndarray]:
            energies, labels = voices[rng.integers(len(voices))]
            tempo = rng.uniform(0.45, 1) if rng.random() < 0.4 else 1  # digits and commands are spoken slowly
            frames = (rng.uniform(0, 2 * SCENE * (1 - tempo)) + tempo * np.arange(2 * SCENE)).astype(int)
            energies, labels = energies[frames], labels[frames[1::2] // 2]
            turns = (np.zeros(SCENE, bool), np.ones(SCENE, bool), _turns(rng))[rng.choice(3, p=(0.35, 0.25, 0.4))]
            spoken = np.repeat(turns, 2)[:, None]
            mixed = energies * spoken + pick(noises, -65, -8 if turns.any() or rng.random() < 0.8 else 0)
            if not turns.any() or rng.random() < 0.4:
                mixed += pick(sounds, -10, 6) * ~spoken
            if rng.random() < 0.4:
                mixed += pick(sounds, -30, -3)
            level = rng.uniform(-6, 18 if rng.random() < 0.25 else 4) * NEPERS_A_DB  # other speech may be far louder
            return network_input(np.log(mixed + 1e-9), level), (labels & turns).astype(np.float32)

        batches = [zip(*(scene() for _ in range(size)), strict=True) for _ in range(count)]
        return [(np.stack(inputs), np.stack(labels)) for inputs, labels in batches]


def train_detector(
    sessions: list[Session],
    words: list[Session],
    folders: list[str],
    schedule: Schedule,
    checkpoint: Path,
    workers: int,
) -> bytes | None:
    """The ONNX file's bytes, as for `train_speaker_network`. Each of the `folders` of other sounds is heard equally."""
    sounds = [[read_sound(path, RATE, LONGEST_SOUND, 0.5) for path in list_sounds(folder)] for folder in folders]
    torch.manual_seed(schedule.seed)
    detector = Detector()
    scenes = Scenes(SpeechCorpus(sessions, 0.5), SpeechCorpus(words, 1, pause_chunks=SCENE // 4), sounds)
    if not fit(_Loss(detector), scenes, schedule, checkpoint, workers):
        return None
    return to_onnx(detector, FRONT_END.num_bands, {})
