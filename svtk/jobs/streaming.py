"""A function's results from several forks, in order and as they come. Threads would wait on Python's lock."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from multiprocessing.context import ForkProcess
from typing import Any, TypeVar, cast

T = TypeVar("T")
R = TypeVar("R")


def _work(function: Callable[[T], R], items: Sequence[T], sender: Connection, receivers: list[Connection]) -> None:
    for receiver in receivers:  # so that sending fails once the parent is gone
        receiver.close()
    with suppress(Exception):  # the parent takes over, and meets the error itself if it recurs
        for item in items:
            sender.send(function(item))


def _in_turn(receivers: list[Connection], count: int) -> Iterator[Any]:
    """One result from each fork in turn. Early ones are kept, so that a full pipe holds no fork up."""
    early: dict[Connection, deque] = {receiver: deque() for receiver in receivers}
    owed = Counter(islice(cycle(receivers), count))
    for turn in islice(cycle(receivers), count):
        while not early[turn]:
            for ready in cast(list[Connection], wait([receiver for receiver in receivers if owed[receiver]])):
                early[ready].append(ready.recv())
                owed[ready] -= 1
        yield early[turn].popleft()


def forked_map(function: Callable[[T], R], items: Sequence[T], jobs: int) -> Iterator[R]:
    """Like `map`, with the items dealt out to so many forks.

    If one fails, or is killed because memory has run out, this process takes the remaining items one at a time.
    """
    receivers, done, jobs = list[Connection](), 0, min(jobs, len(items))
    with ExitStack() as stack, suppress(EOFError, OSError):
        for job in range(jobs if jobs > 1 else 0):
            receiver, sender = Pipe(duplex=False)
            receivers.append(stack.enter_context(receiver))
            with sender:
                (fork := ForkProcess(target=_work, args=(function, items[job::jobs], sender, receivers))).start()
            stack.callback(fork.join)
            stack.callback(fork.kill)
        for result in _in_turn(receivers, len(items)):
            yield result
            done += 1
    yield from map(function, items[done:])
