"""The exceptions that mean "the input is wrong", and helpers for their messages."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice


class InputError(ValueError):
    """Bad input. The message names the file and the cause, and the command line prints it without a traceback."""


class NoSpeech(InputError):
    """A recording that holds no speech, or too little of it."""


@contextmanager
def located(where: object) -> Iterator[None]:
    """Prefix an InputError with the file or key, which the numerics do not know."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{where}: {error}") from None


def some(names: Collection[str], most: int = 3) -> str:
    """The first few names, quoted, and a count of the rest."""
    shown = ", ".join(repr(name) for name in islice(names, most)) or "none"
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
