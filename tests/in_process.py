"""Running a stage's command line without a new process, for tests that run hundreds."""

import io
import logging
from pathlib import Path
from types import SimpleNamespace

import pytest

from svtk.cli.main import svtk as command
from svtk.errors import InputError


def svtk(*words):
    """Returns the log as `.stderr`."""
    log, stream = logging.getLogger("svtk"), io.StringIO()
    handler, level = logging.StreamHandler(stream), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        command.main(list(map(str, words)), standalone_mode=False)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
    return SimpleNamespace(stderr=stream.getvalue())


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(*words, says=(), lines=1):
    """The stage must fail with a message that holds each of `says`, and change no file."""
    before = files()
    with pytest.raises(InputError) as caught:
        svtk(*words)
    message = str(caught.value)
    assert all(str(text) in message for text in says), message
    assert lines is None or len(message.splitlines()) == lines, message
    assert files() == before
    return message
