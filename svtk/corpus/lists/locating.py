"""Finding the audio of each id, which the lists may spell in several ways."""

import os
from collections.abc import Mapping

from svtk.audio.reading import probe
from svtk.audio.source import Source
from svtk.corpus.audio_index import AudioIndex
from svtk.corpus.dataset import DataSet
from svtk.corpus.problems import Problems
from svtk.corpus.sides import CallSide
from svtk.errors import InputError
from svtk.io.ids import is_audio


def _locate(audio: AudioIndex, side: CallSide) -> Source:
    if side.or_file and audio.has(side.or_file):
        if audio.has(side.file):
            raise InputError(
                f"{side.or_file!r} may be that file, or a side of {side.file!r}: add its extension, or write :A or :B"
            )
        return Source(audio.find(side.or_file, side.whole_path))
    return Source(audio.find(side.file, side.whole_path), side.channel)


def locate_recordings(
    data: DataSet, audio: AudioIndex, spellings: Mapping[str, dict[CallSide, str]], problems: Problems
) -> None:
    """Fill in `data.recordings`. `spellings` maps each id to its spellings, and each of those to its file and line."""
    for name in data.listed_utterances():
        spelt = spellings[name]
        # A key's bare `x` does not compete with a list's `x.sph`, nor that with `dir/x.sph`.
        sides = [side for side in spelt if "/" in side.file]
        sides = sides or [side for side in spelt if is_audio(side.file)] or [*spelt][:1]
        with problems.collecting("missing or unreadable audio", spelt[sides[0]]):
            known = data.recordings.get(name)
            first, *others = (known if known and known.path == s.file else _locate(audio, s) for s in sides)
            if different := [other.path for other in others if not os.path.samefile(other.path, first.path)]:
                raise InputError(f"two different files have the id {name!r}: {first.path} and {different[0]}")
            mono = first.channel == 0 and not first.path.lower().endswith(".sph") and probe(first.path).channels == 1
            data.recordings[name] = Source(first.path) if mono else first
