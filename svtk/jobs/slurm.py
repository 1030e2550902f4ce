"""Jobs as Slurm job arrays. Slurm does the scheduling."""

import hashlib
import os
import re
import subprocess
import time
from collections.abc import Sequence

from svtk.errors import InputError
from svtk.jobs.array import JobArray, tail
from svtk.jobs.local import stop

LOG_DELAY = 30  # seconds that a shared file system may take to show a finished job's log


def _ask(*command: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise InputError(f"{command[0]} failed: {result.stderr.strip()}")
    return result.stdout


def _array_limit() -> int:
    """Tasks in one array: indices must stay below MaxArraySize, and a site may cap their number too."""
    config = _ask("scontrol", "show", "config")
    limits = [int(value) for value in re.findall(r"(?:MaxArraySize\s*|max_array_tasks)=\s*(\d+)", config)]
    if not limits or not min(limits):
        raise InputError("expected Slurm to allow job arrays, found MaxArraySize 0")
    return min(limits)


def _cancel(name: str) -> None:
    """Cancel our jobs of this name, and wait until they have gone."""
    mine = f"--name={name}", f"--user={os.getuid()}"
    for _ in range(240):
        if not _ask("squeue", "--noheader", *mine).strip():
            return
        _ask("scancel", *mine)
        time.sleep(0.5)
    raise InputError(f"the Slurm jobs named {name} did not end when they were cancelled")


def run(jobs: JobArray, options: Sequence[str], most: int = 0) -> None:
    """Submit the jobs with these sbatch options, and wait for them."""
    # The name belongs to the log, so jobs that a killed launcher left behind are found and cancelled first.
    place = os.path.abspath(jobs.log_pattern)
    name = "svtk-" + hashlib.sha256(os.fsencode(place)).hexdigest()[:16]
    folder = os.path.join(os.path.dirname(os.path.abspath(jobs.log(jobs.numbers[0]))), "slurm")
    size = _array_limit()
    _cancel(name)
    jobs.prepare()
    os.makedirs(folder, exist_ok=True)
    chunks = [jobs.numbers[start : start + size] for start in range(0, len(jobs.numbers), size)]
    submitted: list[subprocess.Popen[bytes]] = []
    try:
        for index, chunk in enumerate(chunks):
            cases = "".join(f"{task})\n{jobs.script(number)};;\n" for task, number in enumerate(chunk))
            array = f"--array=0-{len(chunk) - 1}" + (f"%{most}" if most else "")
            output = f"--output={folder.replace('%', '%%')}/{name}.{index}.%a.out"
            fixed = ["--wait", "--quiet", "--export=ALL", f"--job-name={name}", f"--cpus-per-task={jobs.threads}"]
            process = subprocess.Popen(["sbatch", *fixed, array, output, *options], stdin=subprocess.PIPE, stdout=2)
            submitted.append(process)
            assert process.stdin
            with process.stdin:
                process.stdin.write(os.fsencode(f'#!/bin/bash\ncase "$SLURM_ARRAY_TASK_ID" in\n{cases}esac\n'))
            if most and process.wait():  # the cap holds for each array, so arrays take turns
                break
        statuses = [process.wait() for process in submitted]
    except BaseException:
        stop(submitted)
        _cancel(name)
        raise
    # sbatch's status is not enough: a task that is cancelled while it waits leaves it at 0. The logs decide.
    deadline = time.monotonic() + (0 if any(statuses) else LOG_DELAY)
    for position, number in enumerate(jobs.numbers):
        while not jobs.succeeded(number):
            if time.monotonic() >= deadline:
                _cancel(name)  # sbatch may have lost touch with jobs that still run
                notes = tail(os.path.join(folder, f"{name}.{position // size}.{position % size}.out"), 3)
                started = os.path.exists(jobs.log(number))
                raise jobs.failure(
                    number, notes if started else ["(no log: Slurm refused or cancelled the job)", *notes]
                )
            time.sleep(1)
