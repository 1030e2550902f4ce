"""The one rule for writing into a folder: replace or remove only what svtk wrote there and nobody has changed since.

The hidden file `.svtk-written` lists what the last run wrote, as `SHA-256  relative path` lines, which `sha256sum -c`
reads. A folder written inside another keeps a record of its own, and the outer record lists only that record.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from svtk.errors import InputError, some
from svtk.io.files import all_or_nothing, open_output, pending_outputs, remove_output

RECORD = ".svtk-written"


def _digest(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_record(folder: str) -> dict[str, str]:
    """Absolute path -> SHA-256."""
    if not os.path.isfile(path := os.path.join(folder, RECORD)):
        return {}
    with open(path, "rb") as file:
        rows = (os.fsdecode(line).rstrip("\r\n").partition("  ") for line in file)
        return {os.path.normpath(os.path.join(folder, name)): digest for digest, _, name in rows if name}


def _is_record(path: str) -> bool:
    return os.path.basename(path) == RECORD


def _claimed(folder: str, claims: Sequence[str]) -> set[str]:
    paths = {os.path.join(folder, name) for claim in claims for name in glob(claim, root_dir=folder, recursive=True)}
    return {path for path in paths if not os.path.isdir(path)}


@dataclass
class _Folder:
    """A folder as it was on entry. All paths are absolute."""

    path: str
    ours: set[str]  # the files that are as the last run left them
    claimed: set[str]
    replace: bool | None

    def refuse(self, files: Iterable[str]) -> None:
        if not self.replace and (names := sorted(os.path.relpath(file, self.path) for file in files)):
            option = "" if self.replace is None else ", add --replace to lose them,"
            raise InputError(
                f"{self.path}: holds {some(names)}, which svtk has no record of writing, or which changed since. "
                f"Nothing was written: move them away{option} or choose another folder"
            )

    def finish(self, outputs: dict[str, str | None]) -> None:
        """Check the block's outputs (final path -> partial file), and add the removals and the record to them."""
        inner = tuple(os.path.dirname(file) + os.sep for file in outputs if _is_record(file))
        written = {
            file: partial and _digest(partial)
            for file, partial in outputs.items()
            if _is_record(file) or not file.startswith(inner)
        }
        # Only files that are really inside the folder are removed, whatever the record or a linked sub-folder says.
        inside = {file for file in self.ours if Path(file).parent.resolve().is_relative_to(self.path)}
        stale = {file for file in inside | self.claimed if os.path.realpath(file) not in outputs}
        stale = {file for file in stale if not file.startswith(inner)}
        others = [file for file in written.keys() - self.ours if os.path.lexists(file) and not _is_record(file)]
        self.refuse({file for file in others if _digest(file) != written[file]} | (stale - self.ours))
        for file in stale:
            if _is_record(file):
                with output_folder(os.path.dirname(file), replace=self.replace):
                    pass  # a run that writes nothing empties it
            else:
                remove_output(file)
        kept = sorted((os.path.relpath(file, self.path), digest) for file, digest in written.items() if digest)
        if kept:
            with open_output(os.path.join(self.path, RECORD)) as record:
                record.write(os.fsencode("".join(f"{digest}  {name}\n" for name, digest in kept)))
        else:
            remove_output(os.path.join(self.path, RECORD))


_entered: ContextVar[dict[str, _Folder]] = ContextVar("output folders")


@contextmanager
def output_folder(
    path: str,
    claims: Sequence[str] = (),
    replace: bool | None = None,
    known: Mapping[str, str] | None = None,
    strict: bool = False,
) -> Iterator[None]:
    """Hold every file that the block opens with `open_output` to the rule, and remove what the last run left over.

    A file with no record may be written again with the same content, since that loses nothing. A refusal comes on
    entry where the record shows it, and otherwise at the end of the block, before any file is touched.

    claims: glob patterns of the files that a reader would take as part of the folder. One that this run does not write
        must not stay. Other files of the user's are left alone.
    replace: the command's `--replace`, which overwrites and removes such files too; None if it has no such option.
    known: relative path -> SHA-256, for files that something else shows to be svtk's, such as a system's manifest.
    strict: refuse claimed files with no record on entry, for long work that is not expected to reproduce them.
    """
    folder = os.path.realpath(path)
    if outer := _entered.get({}).get(folder):  # the same folder again: the outer block does the rest
        outer.claimed |= _claimed(folder, claims)
        yield
        return
    recorded = {os.path.join(folder, name): digest for name, digest in (known or {}).items()} | _read_record(folder)
    ours = {file for file, digest in recorded.items() if _digest(file) == digest}
    state = _Folder(folder, ours, _claimed(folder, claims), replace)
    if recorded or strict:
        present = {file for file in state.claimed.union(recorded) if os.path.lexists(file) and not _is_record(file)}
        state.refuse(file for file in present - ours if os.path.realpath(file) not in ours)
    token = _entered.set(_entered.get({}) | {folder: state})
    try:
        with all_or_nothing():
            earlier = pending_outputs()
            yield
            state.finish({file: partial for file, partial in pending_outputs().items() if file not in earlier})
    finally:
        _entered.reset(token)
