"""A command's AUDIO arguments: files, folders and `scp:` lists."""

import os
from collections.abc import Iterable
from dataclasses import replace

from svtk.audio.excerpts import named_excerpt
from svtk.audio.source import Source
from svtk.corpus.audio_index import list_audio, prefer_converted
from svtk.errors import InputError
from svtk.io.files import is_command
from svtk.stages.audio.recordings import Recordings


def typed_source(word: str) -> Source:
    """A file, `-` or `command |`, with any track, side and excerpt. A * may have put a file's name here."""
    if excerpt := named_excerpt(word):
        return replace(excerpt, typed=True)
    source = Source.split(word)
    if is_command(source.path) and os.path.lexists(source.path):
        raise InputError(f"{source.path!r} is a file with the name of a command: rename it")
    return replace(Source.parse(word) if source.path == word else source, typed=True, label=word)


def is_collection(word: str) -> bool:
    """Whether an argument stands for any number of recordings, as a folder and an `scp:` list do."""
    return os.path.isdir(word) or (word.startswith("scp:") and not os.path.lexists(word))


def _collection(word: str) -> list[Source]:
    if os.path.isdir(word):
        paths = prefer_converted(list_audio(word))
        sources = [Source(path, label=os.path.join(word, os.path.relpath(path, word))) for path in paths]
    else:
        sources = [replace(each.source, label=key) for key, each in Recordings.open(word).utterances.items()]
    if not sources:
        raise InputError(f"{word}: expected recordings, such as .wav, .flac or .mp3 files, found none")
    return sources


def expand_audio(words: Iterable[str]) -> list[Source]:
    """The recordings that the arguments stand for, in their order. Nothing is decoded.

    Each one's `Source.name` is the argument as it was typed, its path within a folder or its subfolders, or its key in
    `scp:wav.scp`.
    """
    return [source for word in words for source in (_collection(word) if is_collection(word) else [typed_source(word)])]
