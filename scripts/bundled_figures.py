"""The tables of docs/explanation/bundled.md. Usage: bundled_figures.py SPEECH [SYSTEM]

SPEECH is the folder of public corpora that docs/how-to/rebuild.md describes.
No speaker here trained or calibrated the system.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import svtk
from svtk.audio.reading import probe
from svtk.audio.source import Source
from svtk.audio.utterances import Utterance
from svtk.augment import transforms as t
from svtk.corpus.bundled import DEV_WORDS, REPORT_LANGUAGES
from svtk.corpus.librispeech import read_speaker_sexes
from svtk.jobs.pool import Pool
from svtk.stages.system.batch import plain_branches
from svtk.system.sides import Side, compute_sides
from svtk.system.training.adapt import adapt_to_records
from svtk.system.verdict import threshold_for

Channel = Callable[[np.random.Generator], list[t.Transform]]


class Talk(NamedTuple):
    """A model or a test. Sides meet if they have the same group and other sessions."""

    speaker: str
    session: str
    group: str
    side: Side


def side(paths: list[Path], enrolled: bool, *transforms: t.Transform, seed: int = 0) -> Side:
    """The files as one recording."""
    utterances = tuple(Utterance(Source(str(path))) for path in paths)
    return Side(paths[0].name, enrolled, utterances, t.Augmentation(transforms, seed))


def one_session(speakers: dict[str, tuple[str, list[list[Path]]]]) -> Iterator[Talk]:
    """From speaker -> group and recordings. The first recording enrols, and the others are tests."""
    for speaker, (group, recordings) in speakers.items():
        for number, paths in enumerate(recordings):
            yield Talk(speaker, f"{speaker} {number}", group, side(paths, number == 0))


def callers(speech: Path) -> Iterator[Talk]:
    folders = sorted(speech.glob("hyke/*/[FM]_*"))
    return one_session({f.name: (f.name[0], [[path] for path in sorted(f.glob("*.wav"))[:4]]) for f in folders})


def commands(speech: Path) -> Iterator[Talk]:
    words = defaultdict(list)
    for path in sorted(speech.glob("commands/*/*.wav")):
        words[path.name.partition("_")[0]].append(path)
    orders = {
        who: np.random.default_rng(1).permutation(own) for who, own in words.items() if len(own) >= DEV_WORDS.stop
    }
    return one_session({who: ("", [list(part) for part in np.split(own[:14], [8, 11])]) for who, own in orders.items()})


def languages(speech: Path) -> Iterator[Talk]:
    speakers: dict[str, tuple[str, list[list[Path]]]] = {}
    for language in REPORT_LANGUAGES:
        for line in (speech / "commonvoice" / language / "validated.tsv").read_text().splitlines():
            who, name, *_, sex = line.split("\t")[:7]
            if (clip := speech / "commonvoice" / language / "clips" / name).exists():
                speakers.setdefault(language + who, (language + sex, []))[1].append([clip])
    return one_session({who: (group, clips[:3]) for who, (group, clips) in speakers.items() if len(clips) > 1})


def voxforge(speech: Path) -> Iterator[Talk]:
    """A submission's first five clips enrol, and its next three are tests for other days."""
    for folder in sorted(speech.glob("voxforge/*-*")):
        clips, (speaker, day) = sorted(folder.glob("wav/*.wav")), folder.name.lower().split("-")[:2]
        if len(clips) >= 8 and probe(str(clips[0])).rate == 16000:
            about = "".join(path.read_text(errors="replace") for path in folder.glob("etc/README")).lower()
            for own in clips[:5], *([clip] for clip in clips[5:8]):
                yield Talk(speaker, speaker + day, str("female" in about), side(own, len(own) > 1))


def readers(speech: Path, seconds: tuple[int, int], channels: tuple[Channel, Channel]) -> Iterator[Talk]:
    """test-clean: each chapter enrols once and gives three tests, cut to these seconds and through these channels."""
    sexes, rng = read_speaker_sexes(speech / "LibriSpeech/SPEAKERS.TXT"), np.random.default_rng(0)
    for chapter in sorted(speech.glob("LibriSpeech/test-clean/*/*")):
        clips, reader = sorted(chapter.glob("*.flac")), chapter.parent.name
        for number, paths in enumerate([clips[: 2 + seconds[0] // 4], *(clips[n::3][:4] for n in range(3))]):
            if paths:
                transforms = t.Crop(seconds[number > 0], 0), *channels[number > 0](rng)
                own = side(paths, number == 0, *transforms, seed=int(rng.integers(1 << 31)))
                yield Talk(reader, chapter.name, sexes[reader], own)


def conditions(speech: Path) -> Iterator[tuple[str, bool, Iterator[Talk]]]:
    """Each condition's name, whether it is a real corpus, and its sides."""
    for corpus in callers, commands, languages, voxforge:
        yield corpus.__name__, True, corpus(speech)
    sounds = sorted(map(str, speech.glob("esc10/*/5-*.ogg")))

    def noisy(rng: np.random.Generator) -> list[t.Transform]:
        room = t.Room(rng.uniform(0.2, 0.7), rng.uniform(-6, 6), int(rng.integers(1 << 31)))
        return [room, t.RecordedNoise(rng.uniform(5, 15), sounds[rng.integers(len(sounds))])]

    def fixed(*transforms: t.Transform) -> Channel:
        return lambda rng: list(transforms)

    def sound(kind: str) -> Channel:
        return fixed(t.RecordedNoise(10, next(path for path in sounds if kind in path)))

    clean, gsm = fixed(), fixed(t.Codec("gsm"))
    for seconds in (120, 20), (15, 5), (5, 5):
        for name, channel in ("as recorded", clean), ("through GSM", gsm):
            yield "{}, {} / {} s".format(name, *seconds), False, readers(speech, seconds, (channel, channel))
    yield "the test in a room, with noise", False, readers(speech, (15, 10), (clean, noisy))
    shared = {
        "hiss": fixed(t.Noise(15, 0, 0, 1)), "room": fixed(t.Room(0.5, 0, 1)), "loudspeaker": fixed(t.Loudspeaker(1)),
        "clock": sound("Clock"), "baby": sound("Baby"),
    }  # fmt: skip
    for name, channel in shared.items():
        yield f"both with one {name}", False, readers(speech, (15, 10), (channel, channel))


def row(system: svtk.System, records: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], targets: np.ndarray) -> str:
    result = system.compare(records, records, pairs)
    found, accepted = svtk.measure(result.values, targets), result.values >= threshold_for("sre08")
    shares = 100 * np.array([accepted[targets].mean(), accepted[~targets].mean(), result.outside.mean()])
    return f"{found.eer_percent:.1f} | {found.cllr:.2f} | " + "{:.0f} | {:.1f} | {:.0f}".format(*shares)


def main(speech: str, folder: str | None = None) -> None:
    system, adapted = svtk.load_system(folder), []
    print("| Audio | Targets | Network's EER % | EER % | Cllr | True accepted % | False accepted % | Outside % |")
    for name, real, found in conditions(Path(speech)):
        talks = list(found)
        records = compute_sides(system, [talk.side for talk in talks], Pool(0), lenient=True).records
        speaker, session, group = (np.array(column) for column in list(zip(*talks, strict=True))[:3])
        enrolled, spoken = np.array([talk.side.enrolled for talk in talks]), records["seconds"] > 0
        met = np.outer(enrolled & spoken, ~enrolled & spoken) & (group[:, None] == group)
        pairs = np.nonzero(met & (session[:, None] != session))
        targets, wide = speaker[pairs[0]] == speaker[pairs[1]], records["wide"][np.array(pairs)].all(0)
        plain = {
            band: np.einsum("nr,nr->n", *records[f"branch{number}"][np.array(pairs)])
            for band, number in plain_branches(system).items()
        }
        cosines = np.where(wide & system.two_bands, plain.get(True, 0), plain.get(False, 0))
        network = svtk.measure(cosines, targets).eer_percent
        print(f"| {name} | {targets.sum()} | {network:.1f} | {row(system, records, pairs, targets)} |", flush=True)
        if real:
            sample = records[np.random.default_rng(0).choice(np.flatnonzero(spoken), 40, replace=False)]
            adapted.append(f"| {name} | {row(adapt_to_records(system, sample, sample), records, pairs, targets)} |")
    print("\nAfter adapt-system on 40 of the recordings:", *adapted, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
