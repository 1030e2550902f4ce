"""Running svtk's commands in forks of this process. A new Python takes longer over its imports than most stages work.

A fork has no copy of its parent's threads. So a process that forks here may have imported the numeric libraries, but it
must not have computed with polars, and its BLAS must have one thread.
"""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from multiprocessing import Pipe
from multiprocessing.context import ForkProcess
from typing import NoReturn, TypeVar

from svtk.errors import InputError
from svtk.io import forks
from svtk.jobs.array import OPERATORS

T = TypeVar("T")
Main = Callable[[list[str]], NoReturn]  # runs an svtk command, given as its arguments, and exits with its status


class Fork(ForkProcess):
    """A child process that starts at once, and calls `function`."""

    def __init__(self, function: Callable[[], object]) -> None:
        super().__init__(target=function)
        self.start()

    def run(self) -> None:
        """This is the child's whole life."""
        forks.polars_may_hang = False
        super().run()

    def poll(self) -> int | None:
        """The exit status, or None while it runs, as for a `subprocess.Popen`."""
        return self.exitcode

    def wait(self) -> int:
        """The exit status once it has ended, which for a signal is 128 and its number, as in a shell."""
        self.join()
        assert self.exitcode is not None
        return self.exitcode if self.exitcode >= 0 else 128 - self.exitcode


def result_of(function: Callable[[], T]) -> T:
    """Call the function in a fork, so that this process stays fit to fork again."""
    receiver, sender = Pipe(duplex=False)

    def send() -> None:
        try:
            sender.send((function(), None))
        except (InputError, OSError, UnicodeError, MemoryError) as error:  # those that a command shows as one line
            sender.send((None, error))

    child = Fork(send)
    sender.close()
    try:
        result, error = receiver.recv()
    except EOFError:
        raise InputError(f"a process ended with status {child.wait()} before it had a result") from None
    finally:
        receiver.close()
        child.kill()
        child.join()
    if error:
        raise error
    return result


def pipeline_of(words: Sequence[str]) -> list[list[str]] | None:
    """The arguments of each command in `svtk ... | svtk ...`; None for any other line, which needs a shell."""
    commands = [list(group) for joint, group in groupby(words, "|".__eq__) if not joint]
    plain = all(command[0] == "svtk" and OPERATORS.isdisjoint(command) for command in commands)
    return [command[1:] for command in commands] if plain and len(commands) == words.count("|") + 1 else None


def run_pipeline(commands: Sequence[list[str]], main: Main) -> int:
    """Run the commands side by side, each reading the one before it. Returns the last status that is not 0, if any."""
    pipes = [os.pipe() for _ in commands[1:]]
    sources, sinks = [0, *(pipe[0] for pipe in pipes)], [*(pipe[1] for pipe in pipes), 1]

    def close_pipes() -> None:  # a reader sees the end only when no other process holds its pipe
        for descriptor in (*sources[1:], *sinks[:-1]):
            os.close(descriptor)

    def run(command: list[str], source: int, sink: int) -> None:
        os.dup2(source, 0)
        os.dup2(sink, 1)
        close_pipes()
        sys.stdin = os.fdopen(0, closefd=False)
        main(command)

    children = [Fork(partial(run, *each)) for each in zip(commands, sources, sinks, strict=True)]
    close_pipes()
    statuses = [child.wait() for child in children]
    return next(filter(None, reversed(statuses)), 0)
