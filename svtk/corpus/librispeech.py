"""LibriSRE, built from LibriSpeech. docs/explanation/librisre.md describes it."""

import logging
from pathlib import Path

import numpy as np
import soxr

from svtk.audio.reading import read_audio
from svtk.audio.source import Source
from svtk.corpus.building import RATE, SpeakerSession, corpus_folder, write_lists, write_recording
from svtk.corpus.download import fetch_openslr
from svtk.errors import InputError
from svtk.io.text import read_lines
from svtk.progress import progress

SUBSETS = {"train": ("dev-other", "train-clean-5"), "dev": ("dev-clean",), "eval": ("test-clean",)}
OPENSLR_RESOURCES = {"dev-clean": 12, "dev-other": 12, "test-clean": 12, "train-clean-5": 31}
SEGMENT_SECONDS = 15
ENROLMENT_SEGMENTS = 6
log = logging.getLogger(__name__)


def read_speaker_sexes(path: Path) -> dict[str, str]:
    """Each reader of LibriSpeech's SPEAKERS.TXT -> m or f."""
    rows = [line.split("|") for _, line in read_lines(str(path)) if not line.startswith(";")]
    return {row[0].strip(): row[1].strip().lower() for row in rows if len(row) > 1}


def _segments(chapter: Path, most: int) -> list[np.ndarray]:
    segments: list[np.ndarray] = []
    pending: list[np.ndarray] = []
    for path in sorted(chapter.glob("[!.]*.flac")):
        samples, rate = read_audio(Source(str(path)))
        pending.append(samples)
        if sum(map(len, pending)) >= SEGMENT_SECONDS * rate:
            resampled = soxr.resample(np.concatenate(pending).astype(np.float64), rate, RATE)
            segments.append(np.clip(np.round(resampled), -32768, 32767).astype(np.int16))
            pending = []
            if len(segments) == most:
                break
    return segments


def _models(name: str, chapters: list[SpeakerSession]) -> list[SpeakerSession]:
    size = ENROLMENT_SEGMENTS
    if name != "train":
        return [
            chapter._replace(recordings=chapter.recordings[:size]) for chapter in chapters if chapter.recordings[3:]
        ]
    return [
        chapter._replace(id=f"{chapter.id}-{half}", recordings=recordings)
        for chapter in chapters
        for half, recordings in (("a", chapter.recordings[:size]), ("b", chapter.recordings[size:]))
        if recordings
    ]


def _build(trees: list[Path], root: str) -> None:
    """Each tree holds SPEAKERS.TXT and some subsets' folders."""
    source = trees[0]
    sexes = {reader: sex for tree in trees for reader, sex in read_speaker_sexes(tree / "SPEAKERS.TXT").items()}
    absent = [subset for subset in OPENSLR_RESOURCES if not any((tree / subset).is_dir() for tree in trees)]
    if len(absent) == len(OPENSLR_RESOURCES):
        raise InputError(f"{source}: expected the folders {', '.join(absent)}, found none of them")
    if absent:
        log.warning("%s lacks %s: the result is only a part of LibriSRE", source, ", ".join(absent))
    for name, subsets in SUBSETS.items():
        folders = [folder for tree in trees for subset in subsets for folder in (tree / subset).glob("*/*/")]
        chapters = []
        for folder in progress(sorted(folders, key=lambda path: f"{path.parent.name}-{path.name}"), "chapters"):
            speaker = folder.parent.name
            if sexes.get(speaker) not in ("m", "f"):
                raise InputError(f"{source / 'SPEAKERS.TXT'}: expected the sex of the reader {speaker}, found none")
            chapter = SpeakerSession(f"{speaker}-{folder.name}", speaker, sexes[speaker], [])
            for number, samples in enumerate(_segments(folder, 12 if name == "train" else 8)):
                chapter.recordings.append(f"{chapter.id}-{number:02d}")
                write_recording(root, name, chapter.recordings[-1], samples, "GSM610")
            chapters.append(chapter)
        if chapters:
            write_lists(root, name, _models(name, chapters), chapters)


def prepare(root: str, source: str | None, url: str) -> None:
    """Write the corpus `root` from the LibriSpeech folder `source`, or with none, from the archives at `url`."""
    with corpus_folder(root):  # it refuses a user's lists before the download
        if source is None:
            trees = [each / "LibriSpeech" for each in fetch_openslr(url, OPENSLR_RESOURCES, Path(root, "download"))]
        else:
            trees = [Path(source, "LibriSpeech") if Path(source, "LibriSpeech").is_dir() else Path(source)]
        _build(trees, root)
    log.info("built %s from LibriSpeech (Panayotov, Chen, Povey and Khudanpur; CC BY 4.0)", root)
