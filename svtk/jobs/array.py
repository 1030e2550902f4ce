"""An array of jobs in Kaldi's convention: `JOB=1:N log/name.JOB.log command ...`."""

import os
import re
import shlex
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from svtk.errors import InputError

MAX_JOBS = 100_000
OPERATORS = {"|", "&&", "||", ";", "<", ">", ">>", "2>", "2>&1", ">&2"}
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def thread_limits(threads: int) -> dict[str, str]:
    """The environment that holds the numeric libraries to this many threads."""
    return dict.fromkeys(_THREAD_VARIABLES, str(threads))


def shell_line(words: Sequence[str]) -> str:
    """A word that is a shell operator stays one. Every other word is text, whatever it holds."""
    return " ".join(word if word in OPERATORS else shlex.quote(word) for word in words)


def refresh(folder: str) -> None:
    """NFS may show a folder as it was a minute ago, until this machine changes something in it."""
    with suppress(OSError):
        os.mkdir(path := os.path.join(folder, f".refresh-{os.urandom(4).hex()}"))
        os.rmdir(path)


def tail(path: str, lines: int = 100) -> list[str]:
    """A file's last lines; none if it cannot be read."""
    with suppress(OSError), open(path, errors="replace") as file:
        return [line.rstrip() for line in deque(file, lines)]
    return []


@dataclass(frozen=True)
class JobArray:
    """Jobs that differ in the number that replaces `variable` in their log's name and their command."""

    variable: str | None
    numbers: range
    log_pattern: str
    command: Sequence[str]
    threads: int = 1

    @classmethod
    def parse(cls, words: Sequence[str], threads: int = 1) -> "JobArray":
        """From `[JOB=1:N] LOG COMMAND...`."""
        match = re.fullmatch(r"([A-Za-z_]\w*)=(\d+)(?::(\d+))?", words[0]) if words else None
        rest = words[1:] if match else words
        if len(rest) < 2:
            raise InputError(f"expected [JOB=1:N] LOG COMMAND..., found {' '.join(words)!r}")
        if not match:
            return cls(None, range(1, 2), rest[0], rest[1:], threads)
        numbers = range(int(match[2]), int(match[3] or match[2]) + 1)
        if not 1 <= numbers.start < numbers.stop <= MAX_JOBS + 1:
            raise InputError(f"expected a range of jobs within 1:{MAX_JOBS}, found {words[0]}")
        if len(numbers) > 1 and match[1] not in rest[0]:
            raise InputError(f"expected {match[1]} in the name of the log, found {rest[0]!r}")
        return cls(match[1], numbers, rest[0], rest[1:], threads)

    def _fill(self, word: str, number: int) -> str:
        return word.replace(self.variable, str(number)) if self.variable else word

    def log(self, number: int) -> str:
        """The path of a job's log."""
        return self._fill(self.log_pattern, number)

    def prepare(self) -> None:
        """An old log must not vouch for a job that never starts."""
        for log in map(self.log, self.numbers):
            os.makedirs(os.path.dirname(log) or ".", exist_ok=True)
            with suppress(FileNotFoundError):
                os.unlink(log)

    def script(self, number: int) -> str:
        """Bash that runs one job and logs its command, host, time and exit status."""
        line = shell_line([self._fill(word, number) for word in self.command])
        return f"""\
exec >{shlex.quote(self.log(number))} 2>&1 </dev/null || exit
export {" ".join(map("=".join, thread_limits(self.threads).items()))}
printf '# %s\\n' {shlex.quote(line)} "Started on $HOSTNAME at $(date)"
SECONDS=0
(set -o pipefail; {line})
status=$?
echo "# Ended (code $status) at $(date), elapsed time $SECONDS seconds"
exit $status
"""

    def become(self, number: int, work: Callable[[int], int]) -> NoReturn:
        """Make this process the job, as `script` would. `work` stands in for the command, and returns its status."""
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(self.log(number), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666), 1)
        os.dup2(1, 2)
        os.environ.update(thread_limits(self.threads))
        print(f"# Started on {os.uname().nodename} at {time.ctime()}", file=sys.stderr)
        start = time.monotonic()
        status = work(number)
        seconds = time.monotonic() - start
        print(f"# Ended (code {status}) at {time.ctime()}, elapsed time {seconds:.0f} seconds", file=sys.stderr)
        sys.exit(status)

    def status(self, number: int) -> int | None:
        """The exit status at the end of the job's log; None while there is none."""
        with suppress(OSError), open(self.log(number), "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 200))
            if ending := re.search(rb"# Ended \(code (\d+)\) at .* seconds\n\Z", file.read()):
                return int(ending[1])
        return None

    def failure(self, number: int, notes: Sequence[str] = ()) -> InputError:
        """The error that shows the end of a job's log."""
        lines = [*tail(self.log(number)), *notes]
        return InputError("\n  ".join([f"job {number} failed; the end of {self.log(number)}:", *lines]))
