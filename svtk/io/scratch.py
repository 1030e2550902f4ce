"""Temporary files. They have no name that a user would know, so an error for lack of room names their folder."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from svtk.errors import InputError

_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_FULL_BYTES = 1 << 16  # a disk with less room than this has run out


def _no_room(folder: str | None, cause: str) -> InputError:
    remedy = "give --scratch" if folder else "set TMPDIR to"
    return InputError(
        f"{folder or tempfile.gettempdir()}: no room for temporary files ({cause}): {remedy} a folder with more"
    )


@contextmanager
def needing_room(folder: str | None = None) -> Iterator[None]:
    """Around writes to temporary files in `folder`, or by default in TMPDIR."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise _no_room(folder, os.strerror(error.errno)) from None
        raise


@contextmanager
def scratch_file(folder: str | None = None, size: int = 0) -> Iterator[IO[bytes]]:
    """A file that vanishes when it is closed and unmapped. With no room for `size` bytes, it fails at once."""
    with needing_room(folder), tempfile.TemporaryFile(dir=folder) as file:
        if size > shutil.disk_usage(folder or tempfile.gettempdir()).free:
            raise _no_room(folder, f"{size / 1e6:.1f} MB are needed")
        yield file


@contextmanager
def scratch_directory(folder: str | None, prefix: str) -> Iterator[Path]:
    """A private folder that jobs write to, and that is removed with its files."""
    with (
        needing_room(folder),
        tempfile.TemporaryDirectory(prefix=prefix, dir=folder, ignore_cleanup_errors=True) as name,
    ):
        try:
            yield Path(name).absolute()
        except InputError:
            if shutil.disk_usage(name).free < _FULL_BYTES:  # a job could not even write down why it failed
                raise _no_room(folder, os.strerror(errno.ENOSPC)) from None
            raise
