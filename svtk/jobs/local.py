"""Jobs as processes on this machine."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress

from svtk.jobs.array import JobArray


def allowed_cores() -> int:
    """The cores that this process may run on, within its container's quota if it has one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as file:
        quota, period = map(int, file.read().split())
        cores = min(cores, max(1, quota // period))
    return cores


def stop(processes: Iterable["subprocess.Popen[bytes]"], grace: float = 5) -> None:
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


def run(jobs: JobArray, most: int = 0) -> Iterator[int]:
    """Run at most `most` jobs at once (0: what the cores allow), yielding each that ends. A failure stops the rest."""
    most = most or max(1, allowed_cores() // jobs.threads)
    jobs.prepare()
    waiting = list(reversed(jobs.numbers))
    running: dict[int, tuple[int, subprocess.Popen[bytes]]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < most:
                number = waiting.pop()
                # Jobs inherit the recipe's lock, so a job that outlives it still keeps a second run out.
                process = subprocess.Popen(["bash", "-c", jobs.script(number)], close_fds=False)
                running[process.pid] = number, process
            pid, status = os.wait()
            if pid in running:
                number, process = running.pop(pid)
                process.returncode = os.waitstatus_to_exitcode(status)
                if process.returncode:
                    raise jobs.failure(number)
                yield number
    finally:
        stop(process for _, process in running.values())
