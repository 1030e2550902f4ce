"""A function's results from several forks, in order and as they come. Threads would wait on Python's lock."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.context import ForkProcess
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def _work(function: Callable[[T], R], items: Sequence[T], sender: Connection, receivers: list[Connection]) -> None:
    for receiver in receivers:  # so that sending fails once the parent is gone
        receiver.close()
    with suppress(Exception):  # the parent takes over, and meets the error itself if it recurs
        for item in items:
            sender.send(function(item))


def forked_map(function: Callable[[T], R], items: Sequence[T], jobs: int) -> Iterator[R]:
    """The results of the first items, from forks that take them in turn. Of all, unless a fork fails or is killed."""
    receivers: list[Connection] = []
    with ExitStack() as stack, suppress(EOFError):
        for job in range(jobs):
            receiver, sender = Pipe(duplex=False)
            receivers.append(stack.enter_context(receiver))
            with sender:
                (fork := ForkProcess(target=_work, args=(function, items[job::jobs], sender, receivers))).start()
            stack.callback(fork.join)
            stack.callback(fork.kill)
        for receiver in islice(cycle(receivers), len(items)):
            yield receiver.recv()
