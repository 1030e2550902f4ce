"""Finding a list's recordings under an audio folder, whatever their sub-folder, letter case or extension."""

import os
import unicodedata
from collections import defaultdict

from svtk.errors import InputError
from svtk.io.files import note_input
from svtk.io.ids import is_audio, strip_extension

# Video and phone formats, which often lie beside the WAV or FLAC that was made from them.
_CONVERTED_FROM = (".3gp", ".aac", ".amr", ".m4a", ".mka", ".mkv", ".mov", ".mp4", ".webm", ".wma")


def prefer_converted(paths: list[str]) -> list[str]:
    """The audio paths without any video or phone file that has a converted copy of the same name beside it."""
    originals = {path for path in paths if path.lower().endswith(_CONVERTED_FROM)}
    converted = {strip_extension(path) for path in paths if path not in originals}
    return [path for path in paths if path not in originals or strip_extension(path) not in converted]


def _parts(path: str) -> list[str]:
    # macOS stores accents apart from their letters, and Windows lists have backslashes.
    return unicodedata.normalize("NFC", strip_extension(path)).casefold().replace("\\", "/").split("/")


def list_files(root: str) -> list[str]:
    """Absolute paths of the files and broken links under `root`, following links to folders."""
    if not os.path.isdir(root):
        raise InputError(f"{root}: expected a folder, found none")

    def fail(error: OSError) -> None:
        raise error

    found, visited = [], set()
    for folder, folders, names in os.walk(os.path.abspath(root), onerror=fail, followlinks=True):
        visited.add(os.path.realpath(note_input(folder)))
        folders[:] = sorted(n for n in folders if n[0] != "." and os.path.realpath(f"{folder}/{n}") not in visited)
        # Names that start with a dot are the "._" companions that macOS leaves on other file systems.
        found += [os.path.join(folder, n) for n in sorted(names) if n[0] != "."]
    return found


def list_audio(root: str) -> list[str]:
    """Absolute paths of the recordings under `root`."""
    return list(filter(is_audio, list_files(root)))


class AudioIndex:
    """The recordings under a folder, by the last parts of their paths."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._by_ending: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        self._folders: set[str] = set()
        for path in list_audio(root):
            parts, below_root = _parts(path), _parts(os.path.relpath(path, root))
            self._folders.update(below_root[-2:-1])
            for depth in range(1, len(below_root) + 2):
                self._by_ending[tuple(parts[-depth:])].append(path)

    def has(self, listed: str) -> bool:
        """Whether a file of this name is in any folder."""
        return (_parts(listed)[-1],) in self._by_ending

    def find(self, listed: str, whole_path: bool = False) -> str:
        """The file whose path ends most like `listed`. With `whole_path`, its folders must match too."""
        parts = [part for part in _parts(listed) if part not in ("", ".")]
        endings = (tuple(parts[start:]) for start in range(1 if whole_path else len(parts)))
        paths = next((self._by_ending[ending] for ending in endings if ending in self._by_ending), None)
        if paths is None:
            example = next(iter(self._by_ending.values()), None)
            holds = repr(os.path.relpath(example[0], self.root)) if example else "no audio"
            raise InputError(f"no audio for {listed!r} under {self.root} (which has {holds})")
        # In a tree of speaker/001.wav, a file of the same name in another folder is somebody else.
        if len(parts) > 1 and parts[-2] in self._folders and not any(parts[-2] in _parts(path) for path in paths):
            raise InputError(
                f"no audio for {listed!r} in the folder that it names; {paths[0]} may be another recording"
            )
        name = listed.replace("\\", "/").rpartition("/")[2]
        for narrower in (lambda p: p.lower().endswith(name.lower()), lambda p: strip_extension(name) in p):
            paths = list(filter(narrower, paths)) or paths
        paths = prefer_converted(paths)
        if different := [path for path in paths[1:] if not os.path.samefile(path, paths[0])]:
            raise InputError(f"{listed!r} fits two files: {paths[0]} and {different[0]}")
        if not paths[0].isprintable():
            raise InputError(f"expected a printable UTF-8 file name, found {paths[0]!r}")
        return paths[0]
