"""A small corpus of synthetic voices, for the demo and the tests. Its error rates say nothing about real speech."""

import os
from dataclasses import dataclass

import numpy as np

from svtk.corpus.building import RATE, SpeakerSession, corpus_folder, write_lists, write_recording
from svtk.corpus.dataset import DataSet
from svtk.seeding import generator

_VOWELS = np.array([[300, 2250, 2950], [500, 1850, 2500], [720, 1150, 2450], [520, 880, 2400], [330, 900, 2250]])

MARK = "synthetic voice from svtk"  # in the header of each file, so that it survives copies and new lists


@dataclass(frozen=True)
class Voice:
    """One synthetic speaker."""

    formants: np.ndarray  # (vowels, 3) Hz
    pitch: float  # Hz

    @classmethod
    def draw(cls, rng: np.random.Generator, sex: str) -> "Voice":
        """A random voice of the sex m or f."""
        tract, pitch = (1.1, 205) if sex == "f" else (1.0, 120)
        habits = rng.normal(0, 0.025) + rng.normal(0, 0.04, _VOWELS.shape)
        return cls(_VOWELS * tract * np.exp(habits), pitch * np.exp(rng.normal(0, 0.08)))

    def speak(self, rng: np.random.Generator, seconds: float) -> np.ndarray:
        """Vowels and pauses. The day's drift, the channel and the noise make some trials hard."""
        formants = self.formants * np.exp(rng.normal(0, 0.018, _VOWELS.shape))
        pitch, tilt = self.pitch * np.exp(rng.normal(0, 0.05)), rng.uniform(-0.6, 0.3)
        pieces: list[np.ndarray] = []
        while sum(map(len, pieces)) < seconds * RATE:
            length = int(rng.choice([768, 1024, 1536]))
            cycles = np.cumsum(pitch * np.exp(np.linspace(rng.normal(0, 0.1), rng.normal(0, 0.1), length)) / RATE)
            source = np.diff(np.floor(cycles), prepend=0) + rng.normal(0, 0.02, length)
            hertz = np.fft.rfftfreq(length, 1 / RATE)
            peaks = rng.choice(formants)[:, None] * np.exp(rng.normal(0, 0.04, (3, 1)))
            response = np.prod(peaks**2 / (peaks**2 - hertz**2 + 130j * hertz), axis=0) * (1 + hertz / 500) ** tilt
            vowel = np.fft.irfft(np.fft.rfft(source) * response) * np.hanning(length) ** 0.3
            pieces += [vowel / vowel.std() * rng.uniform(0.4, 1), np.zeros(800 * (rng.random() < 0.15))]
        samples = np.concatenate(pieces)
        samples += rng.normal(0, 10 ** (-rng.uniform(28, 40) / 20), len(samples))
        return 0.5 * samples / np.abs(samples).max()


def write_corpus(root: str, speakers: int, seconds: float, seed: int) -> None:
    """Each set has `speakers` voices, half of each sex, and each voice two models of three recordings."""
    with corpus_folder(root):
        for name in ("train", "dev", "eval"):
            sessions = []
            for number in range(speakers):
                speaker, sex = f"{name}{number:02d}", "fm"[number % 2]
                rng = generator(seed, speaker)
                voice = Voice.draw(rng, sex)
                for model in (f"{speaker}-1", f"{speaker}-2"):
                    sessions.append(SpeakerSession(model, speaker, sex, [f"{model}-{take}" for take in range(3)]))
                    for recording in sessions[-1].recordings:
                        write_recording(root, name, recording, voice.speak(rng, seconds), "PCM_16", MARK)
            write_lists(root, name, sessions, sessions)


def is_synthetic(data: DataSet) -> bool:
    """Whether `write_corpus` made all of this set's audio. A system that learns from it must give no decision."""

    def is_marked(path: str) -> bool:
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            return MARK.encode() in file.read(256)

    return bool(data.recordings) and all(is_marked(source.path) for source in data.recordings.values())
