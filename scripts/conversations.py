"""The figures of the how-tos on conversations and archives. Usage: conversations.py LIBRISPEECH [SYSTEM]

LIBRISPEECH holds test-clean and SPEAKERS.TXT. Each recording is made from readers of one sex, at one level.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

import svtk
from svtk.augment.transforms import Codec
from svtk.corpus.librispeech import read_speaker_sexes
from svtk.metrics.diarization import diarization_errors
from svtk.system import archive
from svtk.system.verdict import SAME

RATE = 16000
# How many recordings, their seconds, and each voice's chance of the next turn.
KINDS = {
    "one speaker": (20, 30, [1.0]),
    "calls": (20, 60, [0.7, 0.3]),
    "meetings": (8, 100, [0.35, 0.25, 0.2, 0.2]),
}
BANDS: dict[str, Callable[[np.ndarray], svtk.Audio]] = {
    "16 kHz": lambda samples: svtk.Audio(samples, RATE),
    "GSM": lambda samples: Codec("gsm").apply(svtk.Audio(samples, RATE), np.random.default_rng(0)).at(8000),
}


@cache
def speech(chapter: Path) -> np.ndarray:
    """A chapter's first 75 s or so, at one level."""
    parts = []
    for path in sorted(chapter.glob("*.flac")):
        parts += [svtk.read_audio(path).samples] if sum(map(len, parts)) < 75 * RATE else []
    samples = np.concatenate(parts)
    return samples * np.float32(1500 / samples.std())


def cast(chapters: dict[Path, str], size: int, rng: np.random.Generator) -> list[Path]:
    """Chapters of so many readers of one sex."""
    sex = rng.choice(sorted(set(chapters.values())))
    by_reader = {each.parent: each for each in rng.permutation([own for own in chapters if chapters[own] == sex])}
    return list(by_reader.values())[:size]


def conversation(voices: list[Path], shares: list[float], seconds: int, rng: np.random.Generator) -> tuple:
    """The samples, and the turns. A turn lasts 1 to 6 s, and ends at its last half second's quietest moment."""
    used, parts, turns = np.zeros(len(voices), int), [], []
    while used.sum() < seconds * RATE:
        who = len(turns) if len(turns) < len(voices) else rng.choice(len(voices), p=shares)
        rest = speech(voices[who])[used[who] :][: 320 * rng.integers(75, 300)]
        if len(rest) < RATE:
            break
        length = len(rest) - 8000 + 320 * rest[-8000:].reshape(-1, 320).var(1).argmin()
        turns.append((used.sum() / RATE, (used.sum() + length) / RATE, voices[who].parent.name))
        parts.append(rest[:length])
        used[who] += length
    return np.concatenate(parts), turns


def conversations(system: svtk.System, chapters: dict[Path, str], band: str) -> None:
    """A row for each kind. Each reader's first chapter enrols them, and is never tested against its own session."""
    heard, enrolling = BANDS[band], list({each.parent: each for each in reversed(chapters)}.values())
    enrolments = [system.enrolment(heard(speech(chapter)[: 20 * RATE])) for chapter in enrolling]
    for kind, (count, seconds, shares) in KINDS.items():
        rng, errors, counted, ratios, targets = np.random.default_rng(0), [], [], [], []
        for _ in range(count):
            samples, turns = conversation(voices := cast(chapters, len(shares), rng), shares, seconds, rng)
            test = system.test_side(heard(samples), diarizer=system)
            found = [(*span, str(voice)) for voice, spans in enumerate(test.spans) for span in spans]
            errors.append(diarization_errors(turns, found))
            counted.append(len(test.spans) == len(shares))
            for chapter, known in zip(enrolling, enrolments, strict=True):
                if chapter not in voices and chapters[chapter] == chapters[voices[0]]:
                    ratios.append(system.verdict(known, test, SAME).llr)
                    targets.append(any(chapter.parent == each.parent for each in voices))
        confused = sum(each.confused for each in errors) / sum(each.speech - each.missed for each in errors)
        eer, false = svtk.measure(ratios, targets).eer_percent, (np.array(ratios)[~np.array(targets)] >= SAME).mean()
        row = f"{100 * confused:.1f} | {sum(counted)} of {count} | {eer:.1f} | {100 * false:.1f}"
        print(f"| {kind}, {band} | {row} |", flush=True)


def greetings(system: svtk.System, chapters: dict[Path, str], pairs: int = 40) -> None:
    """Two strangers' 10 s, each after the same 3 s of a third reader."""
    for band, heard in BANDS.items():
        rng, accepted = np.random.default_rng(0), 0
        for _ in range(pairs):
            greeting, *people = map(speech, cast(chapters, 3, rng))
            accepted += bool(system.verify(*(heard(np.r_[greeting[: 3 * RATE], own[: 10 * RATE]]) for own in people)))
        print(f"With a shared greeting, {band}: {accepted} of {pairs} pairs of strangers are accepted", flush=True)


def archives(system: svtk.System, chapters: dict[Path, str]) -> None:
    """Ten recordings of 7 s of each of 20 readers, from two chapters. Six get another label of their sex."""
    readers, rng = {}, np.random.default_rng(0)
    for chapter in chapters:
        readers.setdefault(chapter.parent, []).append(chapter)
    pairs = [own[:2] for own in readers.values() if len(own) > 1][:20]
    truth, sexes = np.repeat(range(len(pairs)), 10), np.array([chapters[own[0]] for own in pairs])
    with tempfile.TemporaryFile() as file:
        held = archive.Archive(system, file)
        for chapter in (each for own in pairs for each in own):
            for samples in np.split(speech(chapter)[: 35 * RATE], 5):
                held.add(archive.records_of(system, system.analyse(svtk.Audio(samples, RATE))))
        found = archive.cluster(held, 2)  # the command's default
        table = np.eye(found.max() + 1)[found].T @ np.eye(len(pairs))[truth]
        mixed, split = (int(len(truth) - table.max(axis).sum()) for axis in (1, 0))
        print(f"cluster makes {len(table)} groups of {len(pairs)} readers. Of {len(truth)} recordings, {mixed} are in")
        print(f"  another reader's group, and {split} are apart from their reader's largest")
        labels, planted = truth.copy(), rng.choice(len(truth), 6, replace=False)
        for row in planted:
            labels[row] = rng.choice(np.setdiff1d(np.flatnonzero(sexes == sexes[truth[row]]), truth[row]))
        doubted = sorted((check.margin, check.row) for check in archive.audit(held, labels)[0] if check.margin < 0)
    ranks = [rank for rank, (_, row) in enumerate(doubted, 1) if row in planted]
    print(f"audit-labels lists {len(doubted)} recordings, and the six wrong labels at the ranks {ranks}")


def main(librispeech: str, folder: str | None = None) -> None:
    system, sexes = svtk.load_system(folder), read_speaker_sexes(Path(librispeech, "SPEAKERS.TXT"))
    every = sorted({path.parent for path in Path(librispeech).glob("test-clean/*/*/*.flac")})
    chapters = {each: sexes[each.parent.name] for each in every if len(speech(each)) >= 60 * RATE}
    print("| Recordings | Speech given to the wrong speaker % | Counted rightly | EER % | False accepts % |")
    for band in BANDS:
        conversations(system, chapters, band)
    greetings(system, chapters)
    archives(system, chapters)


if __name__ == "__main__":
    main(*sys.argv[1:])
