"""The speaker and session of each recording in a folder: from its sub-folders, a pattern or a map."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from svtk.audio.reading import probe, require_side
from svtk.audio.source import Source
from svtk.corpus.audio_index import list_files, prefer_converted
from svtk.errors import InputError, some
from svtk.io.columns import BLANKS, is_comment, split
from svtk.io.ids import is_audio, strip_extension
from svtk.io.text import read_lines


class FoundRecording(NamedTuple):
    """One file of the folder."""

    id: str  # its path in the folder, without the ending and with _ for blanks
    speaker: str
    session: str  # one speaker's recordings with equal values were made on one occasion
    source: Source


@dataclass(frozen=True)
class Naming:
    """How a path gives its speaker and session, where `speaker/session/file` or `speaker/file` does not."""

    pattern: str | None = None  # a regular expression with the groups `speaker`, `session` or both
    map: str | None = None  # a file of `name speaker [session]` lines, which overrides the pattern


def _as_id(text: str) -> str:
    return "_".join(text.split())


def _as_name(text: str) -> str:
    """macOS stores accents apart from their letters, and a typed map does not."""
    return unicodedata.normalize("NFC", _as_id(text))


def _compile(pattern: str | None) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern or "")
    except re.error as error:
        raise InputError(f"the pattern {pattern!r} is not a regular expression: {error}") from None
    if pattern and not set() < compiled.groupindex.keys() <= {"speaker", "session"}:
        raise InputError(f"expected (?P<speaker>...), (?P<session>...) or both in the pattern, found {pattern!r}")
    return compiled


def _read_map(path: str) -> dict[str, tuple[str, str | None]]:
    """A file, folder or speaker -> its speaker and perhaps its session."""
    entries: dict[str, tuple[str, str | None]] = {}
    for number, line in read_lines(path):
        delimiter = next((mark for mark in "\t;," if mark in line), BLANKS)
        cells = [_as_name(cell) for cell in split(line, delimiter)]
        is_header = not entries and [cell.lower() for cell in cells[1:]] in (["speaker"], ["speaker", "session"])
        if is_comment(line) or is_header or not any(cells):
            continue
        if len(cells) not in (2, 3) or not all(cells):
            raise InputError(
                f"{path}:{number}: expected `name speaker [session]`, with tabs or commas if a name has blanks, "
                f"found {line[:80]!r}"
            )
        name, entry = strip_extension(os.path.normpath(cells[0])), (cells[1], cells[2] if cells[2:] else None)
        if entries.setdefault(name, entry) != entry:
            raise InputError(f"{path}:{number}: {name!r} is already given another speaker or session")
    spellings: dict[str, str] = {}
    for speaker, _ in entries.values():
        if (other := spellings.setdefault(speaker.casefold(), speaker)) != speaker:
            raise InputError(f"{path}: the speakers {other!r} and {speaker!r} differ only in letter case: rename one")
    return entries


def _audio_files(folder: str) -> dict[str, str]:
    """Id -> absolute path."""
    files = list_files(folder)
    if broken := [path for path in files if not os.path.splitext(path)[1] and not os.path.exists(path)]:
        raise InputError(f"expected folders, found links to nothing: {some(broken)}")
    paths: dict[str, str] = {}
    top_folders: dict[str, str] = {}
    for path in prefer_converted(list(filter(is_audio, files))):
        if not path.isprintable():
            raise InputError(f"expected a printable UTF-8 file name, found {path!r}")
        relative = strip_extension(os.path.relpath(path, folder))
        key, top = _as_id(relative), relative.partition("/")[0]
        if key in paths or top_folders.setdefault(_as_id(top), top) != top:
            raise InputError(f"{path}: another file or folder also reduces to the id {key!r}")
        paths[key] = path
    return paths


def _source(path: str, channel: int | None) -> Source:
    try:
        channels = probe(path).channels
    except InputError:
        return Source(path)  # validation reports all such files at once
    if channels > 1 and channel is None:
        try:
            require_side(Source(path))  # channels of one source need no side
        except InputError:
            raise InputError(f"{path}: has {channels} channels: choose one with --side") from None
    return Source(path, channel if channels > 1 else None)


def find_recordings(folder: str, naming: Naming, channel: int | None = None) -> list[FoundRecording]:
    """Every recording under `folder`. `channel` is the one to take from stereo files, where side A is 0.

    By default the first folder of a path is the speaker, and the first two together are the session.
    """
    pattern, entries = _compile(naming.pattern), _read_map(naming.map) if naming.map else {}
    recordings, unused = [], dict.fromkeys(entries)
    for key, path in _audio_files(folder).items():
        match = pattern.search(relative := os.path.relpath(path, folder))
        if not (match and all(match.groupdict().values())):
            raise InputError(f"{relative!r} does not fit the pattern {naming.pattern!r}")
        folders = key.split("/")[:-1]
        groups = {name: _as_id(value) for name, value in match.groupdict().items()}
        speaker = groups.get("speaker", folders[0] if folders else "")
        session = groups.get("session", "/".join(folders[:2]))
        # From the speaker's name down to the file's own, so that the most specific line of the map wins.
        names = [speaker, *map(str, reversed(PurePosixPath(key).parents[:-1])), key] if entries else []
        for name in map(_as_name, names):
            if name in entries:
                unused.pop(name, None)
                speaker, session = entries[name][0], entries[name][1] or session
        if not speaker:
            raise InputError(f"{path}: expected it inside a speaker's folder, or a speaker from --pattern or --map")
        recordings.append(FoundRecording(key, speaker, session, _source(path, channel)))
    if unused:  # a misspelt name would leave one person as two speakers
        raise InputError(f"{naming.map}: expected files, folders or speakers of {folder}, found {some(unused)}")
    return recordings
