"""One process for all of a recipe's steps, which imports each library once and runs each step in a fork.

The recipe writes a request as fields that end in NUL: the number of words, the words, its environment as NAME=VALUE,
and an empty field. The reply is a line with the exit status.
"""

import gc
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from svtk.jobs.array import thread_limits
from svtk.jobs.forking import Fork, Main


def _fields(descriptor: int) -> Iterator[str]:
    rest = b""
    while block := os.read(descriptor, 1 << 16):
        *whole, rest = (rest + block).split(b"\0")
        yield from map(os.fsdecode, whole)


def _requests(descriptor: int) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Each request's words and environment. One that was cut off is dropped."""
    fields = _fields(descriptor)
    for count in fields:
        words, environment = list(islice(fields, int(count))), dict[str, str]()
        for field in fields:
            if not field:
                yield words, environment
                break
            name, _, environment[name] = field.partition("=")


def serve(main: Main, import_for: Callable[[list[str]], None]) -> None:
    """Answer the requests on standard input until it ends. `import_for` imports what a request's words will need."""

    def run(words: list[str], environment: dict[str, str]) -> None:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a launcher must neither read requests nor write replies
        os.dup2(2, 1)
        os.environ.clear()
        os.environ.update(environment)
        main(words)

    os.environ.update(thread_limits(1))  # a job's limits, which BLAS reads only when it is imported
    for words, environment in _requests(0):
        import_for(words)
        gc.freeze()  # a fork that searched these objects for cycles would have to copy them all
        step = Fork(partial(run, words, environment))
        try:
            os.write(1, b"%d\n" % step.wait())
        finally:
            step.terminate()
            step.join()
