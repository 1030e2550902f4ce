"""Recordings' names in lists, which two files may spell differently, as `x.wav`, `x`, `x.sph:A` and `x_A` do."""

import re
from collections import Counter
from dataclasses import replace

from svtk.trials import Trials

# The endings by which a folder's recordings are found. A file's format is told by its content.
ENDINGS = (
    ".sph", ".nist", ".wv1", ".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc",
    ".au", ".snd", ".caf", ".w64", ".rf64", ".m4a", ".mp4", ".mov", ".3gp", ".aac", ".amr", ".webm", ".mka", ".mkv",
    ".wma",
)  # fmt: skip
_EXTENSION = re.compile(f"({'|'.join(map(re.escape, (*ENDINGS, '.npy')))})(?=(:[ab])?$)", re.IGNORECASE)


def is_audio(name: str) -> bool:
    """Whether a name ends like a recording."""
    return name.lower().endswith(ENDINGS)


def strip_extension(name: str) -> str:
    """A recording's name without its ending; any other name as it is."""
    return name.rpartition(".")[0] if is_audio(name) else name


def is_file(text: str) -> bool:
    """Whether a cell names an audio file, perhaps with `:A` or `:B` after it."""
    return is_audio(re.sub(":[ABab]$", "", text))


def with_side(segment: str, side: str) -> str:
    """`x.sph` and `b` -> `x_B`, the id that import-lists gives."""
    return f"{_EXTENSION.sub('', segment)}_{side.upper()}"


def _one_spelling(name: str) -> str:
    return re.sub("[:_]([abAB])$", lambda match: f"_{match[1].upper()}", _EXTENSION.sub("", name))


def _without_side_a(name: str) -> str:
    return _one_spelling(_one_spelling(name).removesuffix("_A"))


def _without_folder(name: str) -> str:
    return _without_side_a(name).rpartition("/")[2]


def _respelt(names: list[str], known: list[str]) -> list[str]:
    """Each name as `known` spells it. A looser spelling counts only where it stands for one id in each list."""
    result = {name: name for name in set(names).intersection(known)}
    for spell in (_one_spelling, _without_side_a, _without_folder):
        if len(result) in (len(names), len(known)):
            break
        ours, theirs = {name: spell(name) for name in names}, {name: spell(name) for name in known}
        uses = Counter(ours.values()) + Counter(theirs.values())
        taken = set(result.values())
        free = {spelling: name for name, spelling in theirs.items() if name not in taken}
        for name, spelling in ours.items():
            match = free.get(spelling) if name not in result and uses[spelling] == 2 else None
            # Two folders that differ may be two speakers.
            if match and not (spell is _without_folder and "/" in name and "/" in match):
                result[name] = match
    return [result.get(name, name) for name in names]


def respell(trials: Trials, known: Trials) -> Trials:
    """The same trials, with each id that `known` has in another spelling spelt as there."""
    return replace(trials, models=_respelt(trials.models, known.models), tests=_respelt(trials.tests, known.tests))
