"""Rewrite LibriSRE in the forms that users bring, or as if every session were a call from another telephone.

sphere    SRE06 lists, and two-channel u-law SPHERE on an upper-case disc. Only SET is rewritten
kaldi     Kaldi directories. SET has one recording for each chapter, and `segments`
handsets  The same, and each chapter of SET has its own level, handset and line noise (conf/handsets.conf)
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from svtk.seeding import generator

RATE = 8000
SETS = ("train", "dev", "eval")
HANDSETS = Path(__file__).resolve().parents[1] / "conf/handsets.conf"
PEAKS = (-24, -1)  # dB below full scale, between which a session's peak is drawn


@dataclass
class Lists:
    """One set of LibriSRE, read without svtk, whose readers are what is being checked."""

    audio: dict[str, Path]
    models: list[tuple[str, str, list[str]]]  # model, sex, utterances
    key: list[list[str]]  # model, utterance, label; in train: model, speaker

    @classmethod
    def read(cls, root: Path, name: str) -> "Lists":
        """Read the set `name` of the corpus `root`."""
        # Ids seed the random choices in training, so they are spelt as import-lists would spell them.
        audio = {f"{path.stem}_A": path for path in sorted(root.glob(f"audio/{name}/*.wav"))}
        trn, key = ((root / f"lists/{name}.{kind}").read_text().splitlines() for kind in ("trn", "key"))
        models = [(m, sex, [f"{Path(f).stem}_A" for f in files.split(",")]) for m, sex, files in map(str.split, trn)]
        return cls(audio, models, [line.replace(",a,", "_A,").split(",") for line in key])

    def samples(self, utterance: str) -> np.ndarray:
        """An utterance's (N,) int16 samples."""
        return soundfile.read(self.audio[utterance], dtype="int16")[0]


def write(path: Path, lines: Iterable[str]) -> None:
    """Write a list, and any folders above it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def as_sphere(lists: Lists, name: str, out: Path) -> None:
    """Neighbouring recordings become the sides of a call, and the shorter one ends in silence."""
    disc = out / f"audio/{name.upper()}_DISC1"
    disc.mkdir(parents=True)
    utterances, places = list(lists.audio), {}
    for start in range(0, len(utterances), 2):
        call, pair = f"{name[0]}{start:04}", utterances[start : start + 2]
        sides = [lists.samples(utterance) for utterance in pair]
        stereo = np.zeros((max(map(len, sides)), 2), np.int16)
        for channel, (utterance, side) in enumerate(zip(pair, sides, strict=True)):
            stereo[: len(side), channel] = side
            places[utterance] = call, "AB"[channel]
        soundfile.write(disc / f"{call.upper()}.SPH", stereo, RATE, "ULAW", format="NIST")

    folder = out / "lists" / name
    for sex in ("male", "female"):
        models = {model: enrolled for model, own, enrolled in lists.models if own == sex[0]}
        trn = (f"{m} " + ",".join("{}.sph:{}".format(*places[u]) for u in enrolled) for m, enrolled in models.items())
        write(folder / sex / "1conv4w.trn", trn)
        if name != "train":
            ndx = (f"{model} {sex[0]} {' '.join(places[test])}" for model, test, _ in lists.key if model in models)
            write(folder / sex / "1conv4w-1conv4w.ndx", ndx)
    if name == "train":
        write(folder / "models.key", map(",".join, lists.key))
    else:
        rows = (["_".join(places[test]), *"x" * 8, model, *"x" * 5, label] for model, test, label in lists.key)
        write(folder / "sre06.key", map(" ".join, rows))


def as_it_is(root: Path, name: str, out: Path) -> None:
    """Link a set's audio and copy its lists."""
    for folder in ("audio", "lists"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    (out / "audio" / name).symlink_to(root / "audio" / name)
    for path in root.glob(f"lists/{name}.*"):
        shutil.copyfile(path, out / "lists" / path.name)


def as_kaldi(lists: Lists, name: str, out: Path, joined: bool) -> None:
    """Write a set as a Kaldi directory; if `joined`, with one FLAC file for each chapter and `segments`."""
    folder = out / name
    write(folder / "spk2utt", (" ".join([model, *enrolled]) for model, _, enrolled in lists.models))
    write(folder / "spk2gender", (f"{model} {sex}" for model, sex, _ in lists.models))
    if name == "train":
        write(folder / "model2spk", map(" ".join, lists.key))
    else:
        write(folder / "trials", (f"{model} {test} {label}" for model, test, label in lists.key))
    if not joined:
        write(folder / "wav.scp", (f"{utterance} {path}" for utterance, path in lists.audio.items()))
        return
    recordings, segments = [], []
    for chapter, utterances in groupby(lists.audio, lambda utterance: utterance.rpartition("-")[0]):
        with soundfile.SoundFile(path := folder / f"{chapter}.flac", "w", RATE, 1, "PCM_16") as sound:
            for utterance in utterances:
                start = sound.frames
                sound.write(lists.samples(utterance))
                segments.append(f"{utterance} {chapter} {start / RATE} {sound.frames / RATE}")
        recordings.append(f"{chapter} {path}")
    write(folder / "wav.scp", recordings)
    write(folder / "segments", segments)


def through_handsets(folder: Path) -> None:
    """Replace each recording of a Kaldi directory by augment-data's copy of it, at a level that its id seeds.

    A recording is a whole session, so all its segments share the channel. `augmentations` says what each one met.
    """
    recordings = dict(line.split(" ", 1) for line in (folder / "wav.scp").read_text().splitlines())
    for session, path in recordings.items():
        samples = soundfile.read(path)[0]
        peak = 10 ** (generator(0, session).uniform(*PEAKS) / 20)
        soundfile.write(path, samples * (peak / np.abs(samples).max()), RATE, "PCM_16")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        whole, copies = Path(scratch, "whole"), Path(scratch, "copies")
        write(whole / "wav.scp", map(" ".join, recordings.items()))
        write(whole / "utt2spk", (f"{session} {session}" for session in recordings))
        subprocess.run([sys.executable, "-m", "svtk", "augment-data", "--config", HANDSETS, whole, copies], check=True)
        for session, path in recordings.items():
            soundfile.write(path, soundfile.read(copies / f"audio/{session}-aug1.wav", dtype="int16")[0], RATE)
        shutil.move(copies / "augmentations", folder)


def main() -> None:
    """Run from the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("form", choices=("sphere", "kaldi", "handsets"))
    parser.add_argument("librisre", type=lambda path: Path(path).resolve(strict=True))
    parser.add_argument("out", type=lambda path: Path(path).resolve(), help="a new folder")
    parser.add_argument("sets", nargs="+", choices=SETS, metavar="SET")
    given = parser.parse_args()
    if given.out.exists():
        parser.error(f"{given.out} exists")
    for name in SETS:
        lists = Lists.read(given.librisre, name)
        if given.form != "sphere":
            as_kaldi(lists, name, given.out, joined=name in given.sets)
            if given.form == "handsets" and name in given.sets:
                through_handsets(given.out / name)
        elif name in given.sets:
            as_sphere(lists, name, given.out)
        else:
            as_it_is(given.librisre, name, given.out)


if __name__ == "__main__":
    main()
