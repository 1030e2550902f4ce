"""Running a bash script as an array of jobs, here or through a site's launcher."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from svtk.errors import InputError
from svtk.jobs import local
from svtk.jobs.array import JobArray, refresh
from svtk.progress import progress

CANCEL_SECONDS = 150  # for an interrupted launcher to cancel its jobs
# A recipe passes its --nj and --cmd on in these, so that they stay out of its steps' commands.
NJ, CMD, CMD_DIRECTORY, SCRATCH = "SVTK_NJ", "SVTK_CMD", "SVTK_CMD_DIRECTORY", "SVTK_SCRATCH"


def _is_plain(path: str) -> bool:
    """Kaldi's launchers paste paths into shell lines unquoted, and replace JOB wherever it stands."""
    return bool(re.fullmatch(r"[\w./+@=-]+", path)) and "JOB" not in path


@dataclass(frozen=True)
class Launcher:
    """`cmd` is a command in Kaldi's convention, or empty for local processes.

    It runs in `directory`, where the user started the work, and where a site's script expects conf/ and path.sh.
    """

    cmd: str = ""
    directory: str = "."

    @contextmanager
    def _plain_name(self, folder: str) -> Iterator[str]:
        """A name for `folder` that is safe to give the launcher: its own, or that of a temporary link to it."""
        if _is_plain(path := os.path.abspath(folder)):
            yield path
            return
        name = f".svtk-{os.urandom(6).hex()}"
        link = os.path.join(self.directory, name)
        try:
            os.symlink(path, link)
            yield name
        finally:
            with suppress(FileNotFoundError):
                os.unlink(link)

    def _launch(self, folder: str, script: str, log: str, jobs: int) -> Generator[object, None, None]:
        try:
            words = shlex.split(self.cmd)
        except ValueError as error:
            raise InputError(f"--cmd {self.cmd!r}: {error}") from None
        if os.path.isfile(program := os.path.abspath(os.path.join(self.directory, words[0]))):
            words[0] = program
        with self._plain_name(folder) as name:
            words += [f"JOB=1:{jobs}", f"{name}/{log}.JOB.log", "bash", f"{name}/{script}", "JOB"]
            process = subprocess.Popen(words, cwd=self.directory, stdout=2, close_fds=False)
            try:
                for _ in local.polls():
                    ended = process.poll() is not None
                    yield None
                    if ended:
                        return
            finally:
                local.stop([process], grace=CANCEL_SECONDS)

    def run(
        self, folder: str, script: str, log: str, jobs: int, count: Callable[[], int], total: int, unit: str,
        start: local.Start = local.in_shell,
    ) -> Callable[[int], InputError]:  # fmt: skip
        """Run `bash SCRIPT N` for N from 1 to `jobs`, with the log LOG.N.log. Both paths are within `folder`.

        `count` tells how many of `total` units are done. Some launchers hide a job's failure, so the caller must check
        what each job left; the function that is returned makes the error for job N. `start` is for local jobs.
        """
        mark = "\0"  # stands for the job's number, as JOB may be part of a path
        paths = [str(Path(folder, path)) for path in (f"{log}.{mark}.log", script)]
        array = JobArray(mark, range(1, jobs + 1), paths[0], ["bash", paths[1], mark])
        array.prepare()
        polls = self._launch(folder, script, log, jobs) if self.cmd.strip() else local.run(array, start=start)
        with closing(polls):
            for _ in progress(local.count_up(count() for _ in polls), unit, total):
                pass
        if self.cmd:
            refresh(os.path.dirname(paths[1]))

        def failure(number: int) -> InputError:
            if os.path.exists(array.log(number)):
                return array.failure(number)
            hint = "" if _is_plain(os.path.realpath(self.directory)) else (
                "; Kaldi's queue.pl and slurm.pl cannot be started in a folder whose path holds blanks"
            )  # fmt: skip
            return InputError(f"job {number} left no log: {self.cmd!r} did not start it{hint}")

        return failure
