"""Jobs as Slurm job arrays. Slurm does the scheduling.

A job is judged by its log. Logs are read often, as that costs Slurm nothing; squeue is asked seldom, to find the jobs
that ended without finishing their log. `sbatch --wait` would notice a job's end up to 32 s late.
"""

import hashlib
import os
import re
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass

from svtk.errors import InputError
from svtk.jobs.array import JobArray, refresh, tail
from svtk.jobs.local import polls

LOG_DELAY = 90  # seconds for a finished job's log to show: NFS caches a folder for up to 60
OUTAGE = 300  # seconds for which squeue may fail, as it does while a busy controller restarts
_FAILED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
_OVER = {*_FAILED, "COMPLETED", "REVOKED"}


def _ask(*command: str, script: str = "") -> str:
    # Users set such variables for their own queries, and they would hide our jobs or make sbatch wait.
    environment = {k: v for k, v in os.environ.items() if not re.match(r"SQUEUE_|SCANCEL_|SBATCH_WAIT$", k)}
    result = subprocess.run(command, input=os.fsencode(script), capture_output=True, env=environment, check=False)
    if result.returncode:
        raise InputError(f"{command[0]} failed: {os.fsdecode(result.stderr).strip()}")
    return os.fsdecode(result.stdout)


def _clusters(options: Sequence[str]) -> str:
    """The clusters that sbatch will choose among; empty for the default one."""
    named = re.findall(r"(?:^|\n)(?:--clusters?[=\n]|-M\s?)(\S+)", "\n".join(options))
    return named[-1] if named else os.environ.get("SBATCH_CLUSTERS", "")


@dataclass(frozen=True)
class _Queue:
    """Our jobs of one name."""

    name: str
    clusters: str

    @property
    def _ours(self) -> list[str]:
        return [
            f"--name={self.name}",
            f"--user={os.getuid()}",
            *([f"--clusters={self.clusters}"] * bool(self.clusters)),
        ]

    def array_limit(self) -> int:
        """Tasks in one array: indices must stay below MaxArraySize, and a site may cap their number too."""
        # scontrol takes one cluster at a time.
        choices = [[f"--clusters={name}"] for name in self.clusters.split(",") if name not in ("", "all")] or [[]]
        config = "".join(_ask("scontrol", *choice, "show", "config") for choice in choices)
        limits = [int(value) for value in re.findall(r"(?:MaxArraySize\s*|max_array_tasks)=\s*(\d+)", config)]
        if not limits or not min(limits):
            raise InputError("expected Slurm to allow job arrays, found MaxArraySize 0")
        return min(limits)

    def states(self) -> dict[str, str]:
        """ARRAY_TASK -> state, in hidden partitions too. Slurm forgets a job some minutes after its end."""
        text = _ask("squeue", "--noheader", "--all", "--array", "--states=all", "--format=%i %T", *self._ours)
        return dict(re.findall(r"^(\d\S*) (\w+)", text, re.MULTILINE))

    def cancel(self) -> None:
        """Cancel them, and wait until they have gone."""
        for _ in range(240):
            if _OVER.issuperset(self.states().values()):
                return
            _ask("scancel", *self._ours)
            time.sleep(0.5)
        raise InputError(f"the Slurm jobs named {self.name} did not end when they were cancelled")


class _Run:
    """One array of jobs on its way through the queue."""

    def __init__(self, jobs: JobArray, queue: _Queue, options: Sequence[str], most: int) -> None:
        self.jobs, self.queue, self.options, self.most = jobs, queue, options, most or len(jobs.numbers)
        self.folder = os.path.join(os.path.dirname(os.path.abspath(jobs.log(jobs.numbers[0]))), "slurm")
        self.size = queue.array_limit()
        self.waiting = jobs.numbers  # not yet submitted
        self.tasks: dict[int, str] = {}  # job -> ARRAY_TASK
        self.unfinished: set[int] = set()
        self.gone: dict[int, float] = {}  # when a job with an unfinished log was first missed from the queue
        self.failed: dict[int, str] = {}  # with Slurm's word for it, if that is how we know

    def _submit(self, room: int) -> None:
        """Every task in the queue counts against a site's MaxSubmitJobs, so only as many go in as may run."""
        while chunk := self.waiting[: min(room, self.size)]:
            cases = "".join(f"{task})\n{self.jobs.script(number)};;\n" for task, number in enumerate(chunk))
            answer = _ask(
                "sbatch", "--export=ALL", f"--cpus-per-task={self.jobs.threads}",
                f"--output={self.folder.replace('%', '%%')}/%A_%a.out", *self.options,
                "--parsable", f"--job-name={self.queue.name}", f"--array=0-{len(chunk) - 1}",
                script=f'#!/bin/bash\ncase "$SLURM_ARRAY_TASK_ID" in\n{cases}esac\n',
            )  # fmt: skip
            if not (ids := re.findall(r"^(\d+)(?:;.*)?$", answer, re.MULTILINE)):
                raise InputError(f"expected a job's id from sbatch, found {answer.strip()!r}")
            self.tasks |= {number: f"{ids[-1]}_{task}" for task, number in enumerate(chunk)}
            self.unfinished.update(chunk)
            self.waiting, room = self.waiting[len(chunk) :], room - len(chunk)

    def _read_logs(self) -> bool:
        """True if a job has ended."""
        ended = {number: code for number in self.unfinished if (code := self.jobs.status(number)) is not None}
        self.unfinished -= ended.keys()
        self.failed |= {number: "" for number, code in ended.items() if code}
        return bool(ended)

    def _follow(self, states: dict[str, str]) -> None:
        """Give up on the jobs that have left the queue with no end to their log, and fill the room that is free."""
        # Tasks that are cancelled while they wait may be listed as one, or not at all.
        cancelled = {task.partition("_")[0] for task, state in states.items() if state == "CANCELLED"}
        over = {}
        for number in self.unfinished:
            task = self.tasks[number]
            state = states.get(task, "CANCELLED" if task.partition("_")[0] in cancelled else "COMPLETED")
            if state in _OVER:
                over[number] = state
        for folder in {os.path.dirname(self.jobs.log(number)) for number in over}:
            refresh(folder)
        self._read_logs()
        for number in self.unfinished & over.keys():
            if over[number] in _FAILED or time.monotonic() > self.gone.setdefault(number, time.monotonic()) + LOG_DELAY:
                self.unfinished.remove(number)
                self.failed[number] = over[number]
        if not self.failed:
            self._submit(max(0, self.most - sum(state not in _OVER for state in states.values())))

    def wait(self) -> None:
        """After a failure, the jobs that are in the queue still finish, so that a second run need not repeat them."""
        os.makedirs(self.folder, exist_ok=True)
        self._submit(self.most)
        changed = asked = answered = time.monotonic()
        for _ in polls(longest=1):
            now = time.monotonic()
            changed = now if self._read_logs() else changed
            if not self.unfinished and (self.failed or not self.waiting):
                break
            if now - asked > min(30, 1 + (now - changed) / 5):
                asked = now
                try:
                    states = self.queue.states()
                except InputError:
                    if now - answered > OUTAGE:
                        raise
                else:
                    answered = now
                    self._follow(states)
        if self.failed:
            number = min(self.failed)
            notes = (
                [] if os.path.exists(self.jobs.log(number)) else ["(no log: it was cancelled, or could not write one)"]
            )
            notes += [f"(Slurm's state of the job: {self.failed[number]})"] * bool(self.failed[number])
            raise self.jobs.failure(number, [*notes, *tail(f"{self.folder}/{self.tasks[number]}.out", 3)])


def run(jobs: JobArray, options: Sequence[str], most: int = 0) -> None:
    """Submit the jobs with these sbatch options, at most `most` at a time (0: all), and wait for them."""
    # The name belongs to the log, so jobs that a killed launcher left behind are found and cancelled first.
    name = "svtk-" + hashlib.sha256(os.fsencode(os.path.realpath(jobs.log_pattern))).hexdigest()[:16]
    queue = _Queue(name, _clusters(options))
    queue.cancel()
    jobs.prepare()
    try:
        _Run(jobs, queue, options, most).wait()
    except BaseException:
        queue.cancel()
        raise
