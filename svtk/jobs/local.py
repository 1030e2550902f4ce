"""Jobs as processes on this machine."""

import os
import subprocess
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from typing import Protocol

from svtk.jobs.array import JobArray


class Process(Protocol):
    """A child process, such as a `subprocess.Popen`."""

    @property
    def pid(self) -> int | None:
        """Its id."""

    def poll(self) -> int | None:
        """Its exit status, or None while it runs."""


Start = Callable[[JobArray, int], Process]  # starts the job with this number


def in_shell(jobs: JobArray, number: int) -> Process:
    """Start a job's script. It inherits the recipe's lock, so a job that outlives a run still keeps a second out."""
    return subprocess.Popen(["bash", "-c", jobs.script(number)], close_fds=False)


def allowed_cores() -> int:
    """The cores that this process may run on, within its container's quota if it has one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as file:
        quota, period = map(int, file.read().split())
        cores = min(cores, max(1, quota // period))
    return cores


def stop(processes: Iterable[Process], grace: float = 5) -> None:
    """End these processes and all that they started."""
    running = [process for process in processes if process.poll() is None]
    if not running:
        return
    import psutil

    family, waiting = [], [psutil.Process(process.pid) for process in running]
    while waiting:
        with suppress(psutil.NoSuchProcess):
            member = waiting.pop()
            member.suspend()  # so that it starts nothing that we would miss
            family.append(member)
            waiting += member.children()
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.terminate()
            member.resume()
    for member in psutil.wait_procs(family, grace)[1]:
        with suppress(psutil.NoSuchProcess):
            member.kill()


def polls(longest: float = 0.1) -> Iterator[None]:
    """Yields for ever, with pauses of a twentieth of the time so far, up to `longest` seconds."""
    start = time.monotonic()
    while True:
        yield
        time.sleep(min(longest, 0.002 + (time.monotonic() - start) / 20))


def run(jobs: JobArray, most: int = 0, start: Start = in_shell) -> Generator[int, None, None]:
    """Run at most `most` jobs at once (0: what the cores allow). A failure stops the rest, and so does closing this.

    Several times a second, it yields how many have ended. The caller's other child processes are left alone.
    """
    most = most or max(1, allowed_cores() // jobs.threads)
    jobs.prepare()
    waiting = list(reversed(jobs.numbers))
    running: dict[int, Process] = {}
    try:
        while waiting or running:
            while waiting and len(running) < most:
                number = waiting.pop()
                running[number] = start(jobs, number)
            for _ in polls():
                ended = [number for number, process in running.items() if process.poll() is not None]
                for number in ended:
                    if running.pop(number).poll():
                        raise jobs.failure(number)
                yield len(jobs.numbers) - len(waiting) - len(running)
                if ended:
                    break
    finally:
        stop(running.values(), grace=30)  # a job may have cluster jobs of its own to cancel


def count_up(counts: Iterable[int]) -> Iterator[int]:
    """One item for each unit that a rising count gains, which is what a progress bar takes."""
    seen = 0
    for count in counts:
        yield from range(seen, count)
        seen = max(seen, count)
