"""Calls of one function, shared out among jobs.

The caller and its jobs talk through pickles in a folder that only the user can open: `setup`, `function`, and `J.tasks`
for job J go in; `T.result` for task T, or `T.error`, comes out.
"""

import logging
import os
import pickle
import shlex
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, TypeVar

from svtk.errors import InputError
from svtk.io import ledger
from svtk.io.files import note_input, permit_command, transaction
from svtk.io.scratch import scratch_directory
from svtk.jobs.launcher import CMD, NJ, Launcher
from svtk.jobs.local import allowed_cores
from svtk.progress import progress

T = TypeVar("T")
R = TypeVar("R")
log = logging.getLogger("svtk")


def _save(path: Path, value: object) -> None:
    partial = path.with_name(f"{path.name}.{os.urandom(4).hex()}")
    with open(partial, "wb") as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
    partial.replace(path)


def _load(path: Path) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)


def _commands_allowed() -> bool:
    try:
        permit_command("")
    except InputError:
        return False
    return True


def work(folder: Path, job: int) -> None:
    """Do one job's share of the tasks. This is the whole of a job's process, whose state it sets."""
    if (status := folder.stat()).st_uid != os.getuid() or status.st_mode & 0o022:  # a pickle can run any code
        raise InputError(f"{folder}: expected a private folder of your own")
    sys.path[:], directory, allow_commands = _load(folder / "setup")
    os.chdir(directory)
    function = _load(folder / "function")
    log.addHandler(warnings := BufferingHandler(sys.maxsize))
    warnings.setLevel(logging.WARNING)
    for index, task in _load(folder / f"{job}.tasks"):
        if (folder / "failed").exists():
            return
        try:
            with transaction(allow_commands, str(folder / f"{index}.ledger")):
                result = function(task)
        except (InputError, OSError, UnicodeError, MemoryError) as error:  # those that a command shows as one line
            _save(folder / f"{index}.error", error)
            (folder / "failed").touch()
            raise
        _save(folder / f"{index}.result", (result, [record.getMessage() for record in warnings.buffer]))
        warnings.flush()


def _collect(folder: Path, index: int) -> Any:
    """A task's result. What it read and warned of becomes the caller's."""
    for entry in ledger.read(str(folder / f"{index}.ledger")):
        note_input(entry.path)
        if not entry.holds():
            raise InputError(f"{entry.path} changed while a job was reading it; run again")
    result, warnings = _load(folder / f"{index}.result")
    for message in warnings:
        log.warning("%s", message)
    return result


@dataclass(frozen=True)
class Pool:
    """Where the calls run: in this process, in local processes, or through a launcher."""

    jobs: int = 1  # 0 for one for each core
    cmd: str = ""  # a launcher in Kaldi's convention
    scratch: str | None = None  # a folder that the jobs can reach; by default the temporary one, or "." with a cmd
    cmd_directory: str = "."  # where the launcher runs

    def scratch_folder(self) -> str | None:
        """Where temporary files go, made if need be; None for the system's own place."""
        if self.scratch:
            os.makedirs(self.scratch, exist_ok=True)
        return self.scratch or ("." if self.cmd else None)

    def map(self, function: Callable[[T], R], tasks: Sequence[T], unit: str = "tasks") -> Iterator[R]:
        """The results, in the order of the tasks.

        `function` is a module's own function, or a functools.partial of one. Each job loads it once, and has one BLAS
        thread. Jobs have all ended before the first result is yielded.
        """
        jobs = min(self.jobs or allowed_cores(), len(tasks))
        if jobs == 0 or (jobs == 1 and not self.cmd):
            yield from map(function, progress(tasks, unit))
            return
        with scratch_directory(self.scratch_folder(), ".svtk-pool-") as folder:
            _save(folder / "setup", (sys.path, os.getcwd(), _commands_allowed()))
            _save(folder / "function", function)
            for job in range(jobs):
                _save(folder / f"{job + 1}.tasks", list(enumerate(tasks))[job::jobs])
            self._run(folder, jobs, len(tasks), unit)
            results = deque(_collect(folder, index) for index in range(len(tasks)))
        while results:
            yield results.popleft()

    def _run(self, folder: Path, jobs: int, tasks: int, unit: str) -> None:
        def numbers(suffix: str) -> set[int]:
            return {int(name.removesuffix(suffix)) for name in os.listdir(folder) if name.endswith(suffix)}

        command = shlex.join([sys.executable, "-P", "-m", "svtk", "run-tasks", str(folder)])
        (folder / "job.sh").write_text(
            f"unset {ledger.VARIABLE} {CMD}\n"
            f"export {NJ}=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1\n"
            f'exec {command} "$1"\n',
            errors="surrogateescape",
        )
        launcher = Launcher(self.cmd, self.cmd_directory)
        try:
            failure = launcher.run(str(folder), "job.sh", "log/job", jobs, lambda: len(numbers(".result")), tasks, unit)
            if missing := set(range(tasks)) - numbers(".result"):
                raise failure(min(missing) % jobs + 1)
        except InputError:
            if failed := numbers(".error"):
                raise _load(folder / f"{min(failed)}.error") from None
            raise
