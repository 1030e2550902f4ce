"""Adapting a system to a user's unlabelled recordings."""

import os
from collections.abc import Sequence

from svtk.audio.source import Source
from svtk.audio.utterances import Utterance
from svtk.corpus.audio_index import list_audio, prefer_converted
from svtk.jobs.pool import Pool
from svtk.stages.audio.recordings import Recordings
from svtk.stages.system.batch import IN_PROCESS, system_or_stores
from svtk.system.folder import system_folder
from svtk.system.training import adapt


def _utterances(word: str) -> list[Utterance]:
    """Those of `scp:wav.scp`, of a folder with its subfolders, or of one file."""
    if word.startswith("scp:"):
        return list(Recordings.open(word).utterances.values())
    if os.path.isdir(word):
        return [Utterance(Source(path)) for path in prefer_converted(list_audio(word))]
    return [Utterance(Source.parse(word))]


def adapt_system(system: str | None, audio: Sequence[str], new: str, *, pool: Pool = IN_PROCESS) -> None:
    """Write a copy of the system that is adapted to these recordings: files, folders or `scp:` lists."""
    loaded, utterances = system_or_stores(system), [each for word in audio for each in _utterances(word)]
    with system_folder(new) as save:
        save(adapt.adapt_system(loaded, utterances, pool))
