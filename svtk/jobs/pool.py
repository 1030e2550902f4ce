"""Calls of one function, shared out among jobs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Pool:
    jobs: int = 1  # 0 for one for each core
    cmd: str = ""  # a launcher in Kaldi's convention
    scratch: str | None = None  # a folder that the jobs can reach

    def map(self, function: Callable[[T], R], tasks: Sequence[T], unit: str = "tasks") -> Iterator[R]:
        """The results, in the order of the tasks."""
        return map(function, tasks)
