"""A recipe's step: run unless its command, svtk's code and every file that it touched are as they were.

Nobody declares a step's inputs. Its stages note each file that they open in a ledger, so nothing can be forgotten.
The working directory is EXP: `steps/NAME.json` is a finished step's stamp, and `work/NAME/` an unfinished one's state.
"""

import hashlib
import json
import logging
import os
import re
import resource
import shlex
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import count, groupby
from pathlib import Path

from svtk.errors import InputError
from svtk.io import ledger
from svtk.io.files import open_output, transaction
from svtk.jobs.array import JobArray, shell_line, tail
from svtk.jobs.forking import Fork, Main, pipeline_of, result_of, run_pipeline
from svtk.jobs.launcher import SCRATCH, Launcher
from svtk.jobs.local import Process, in_shell
from svtk.jobs.splitting import split

CODE = "SVTK_CODE"  # a recipe works code_digest() out once, and passes it to its steps in this variable
_NUMERIC_LIBRARIES = "numpy scipy scikit-learn libsvm-official soundfile soxr av onnxruntime torch"
log = logging.getLogger("svtk")
RunHere = Callable[[list[str]], None]  # runs an svtk command, given as its arguments, in this process


def code_digest() -> str:
    """Of svtk's code, and the versions of BLAS and the numeric libraries, on which every result depends.

    The processor is left out, so that another node of a cluster takes over an experiment as it is.
    """
    from importlib import metadata

    import numpy  # noqa: F401  # loads BLAS
    from threadpoolctl import threadpool_info

    versions = [[blas["internal_api"], blas["version"]] for blas in threadpool_info() if blas["user_api"] == "blas"]
    for name in _NUMERIC_LIBRARIES.split():
        with suppress(metadata.PackageNotFoundError):
            versions.append([name, metadata.version(name)])
    sources = sorted(path for path in Path(__file__).parents[1].rglob("*") if path.suffix in (".py", ".so", ".jinja"))
    return hashlib.sha256(b"".join([str(versions).encode(), *map(Path.read_bytes, sources)])).hexdigest()


def _local_cost() -> dict[str, float]:
    """The CPU time of this process and of its children that have ended, and the peak memory of the largest."""
    used = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    peak = max(each.ru_maxrss for each in used) / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return {"cpu_seconds": sum(each.ru_utime + each.ru_stime for each in used), "megabytes": peak}


@dataclass(frozen=True)
class Step:
    """A command, the list that its jobs share out, and the svtk commands, joined by &&, that merge their results."""

    name: str
    command: list[str]
    merge: list[str]
    split: tuple[str, str] | None  # kind and list
    sizes: str | None
    code: str  # code_digest()

    @property
    def stamp(self) -> str:
        """The record of a finished run."""
        return f"steps/{self.name}.json"

    @property
    def work(self) -> str:
        """The folder of an unfinished run."""
        return f"work/{self.name}"

    def signature(self) -> str:
        """The number of jobs and the launcher are not part of it: they change no result."""
        return hashlib.sha256(json.dumps([asdict(self), os.getcwd()]).encode()).hexdigest()

    def is_fresh(self) -> bool:
        """True if running it again would change nothing."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            stamp = json.loads(Path(self.stamp).read_bytes())
            return stamp["signature"] == self.signature() and all(
                ledger.FileState(*each).holds() for each in stamp["files"]
            )
        return False

    def _marks(self, job: str) -> dict[str, str]:
        """What the words in braces stand for in one job's command."""
        return {"{part}": f"{self.work}/{job}.part", "{out}": f"{self.work}/{job}", "{job}": job}

    def _script(self) -> str:
        """Bash for job $1. Its ledger gets the name *.done only if the whole command succeeds."""
        line = shell_line(self.command)
        for mark, value in self._marks("'\"$1\"'").items():  # the braces made shlex quote the word
            line = line.replace(mark, value)
        return f"""\
set -eo pipefail
cd {shlex.quote(os.getcwd())}
[ ! -e {self.work}/"$1".done ] || exit 0
export {ledger.VARIABLE}="$PWD/{self.work}/$1.$HOSTNAME.$$.ledger" {SCRATCH}="$PWD/{self.work}"
: >"${ledger.VARIABLE}"
svtk() {{ {shlex.quote(sys.executable)} -P -m svtk "$@"; }}
echo "# on $HOSTNAME:" {shlex.quote(shell_line(self.command))} >&2
{line} || exit
mv "${ledger.VARIABLE}" {self.work}/"$1".done
"""

    def _run_job(self, commands: list[list[str]], main: Main, job: int) -> int:
        """What `_script` does, in forks of this process, for a pipeline of svtk's `commands`. Returns its status."""
        if os.path.exists(done := f"{self.work}/{job}.done"):
            return 0
        notes = Path(self.work, f"{job}.{os.getpid()}.ledger").absolute()
        notes.write_bytes(b"")
        os.environ.update({ledger.VARIABLE: str(notes), SCRATCH: str(notes.parent)})
        print(f"# {shell_line(self.command)}", file=sys.stderr)
        for mark, value in self._marks(str(job)).items():
            commands = [[word.replace(mark, value) for word in command] for command in commands]
        if not (status := run_pipeline(commands, main)):
            notes.rename(done)
        return status

    def _split(self, jobs: int) -> int:
        """Write the parts of the list, and return how many there are."""
        assert self.split
        with transaction(ledger_path=f"{self.work}/split.done"):
            return split(*self.split, self.sizes, jobs, (f"{self.work}/{number}.part" for number in count(1)))

    def _prepare(self, jobs: int) -> int:
        """Split the list, and keep the jobs of an interrupted attempt whose files still hold."""
        work, plan = Path(self.work), f"{self.signature()} {jobs}"
        if not (work / "plan").exists() or (work / "plan").read_text() != plan:
            shutil.rmtree(work, ignore_errors=True)
        work.mkdir(parents=True, exist_ok=True)
        (work / "plan").write_text(plan)
        for name in ("split.done", "merge.done"):
            (work / name).unlink(missing_ok=True)
        jobs = result_of(partial(self._split, jobs)) if self.split else 1
        for done in work.glob("[0-9]*.done"):
            if not all(entry.holds() for entry in ledger.read(str(done))):
                done.unlink()
        return jobs

    def _launch(self, launcher: Launcher, jobs: int, main: Main) -> list[str]:
        """Run the jobs, and return their logs."""
        Path(script := f"{self.work}/job.sh").write_text(self._script(), errors="surrogateescape")
        logs = [f"log/{self.name}.{number}.log" for number in range(1, jobs + 1)]
        due = time.monotonic() + 30

        def count_done() -> int:
            nonlocal due
            if jobs == 1 and time.monotonic() > due:  # a count of jobs would tell nothing
                log.info("%s: %s", self.name, "".join(tail(logs[0], 1))[:200] or "waiting to start")
                due = time.monotonic() + 30
            return sum(name.removesuffix(".done").isdigit() for name in os.listdir(self.work))

        def start(array: JobArray, number: int) -> Process:
            if commands := pipeline_of(self.command):
                return Fork(partial(array.become, number, partial(self._run_job, commands, main)))
            return in_shell(array, number)

        failure = launcher.run(".", script, f"log/{self.name}", jobs, count_done, jobs, f"jobs of {self.name}", start)
        if failed := [number for number in range(1, jobs + 1) if not os.path.exists(f"{self.work}/{number}.done")]:
            raise failure(failed[0])
        return logs

    def _merge(self, jobs: int, run_here: RunHere) -> None:
        """In this process, which saves starting another."""
        words = [
            word.replace("{out}", f"{self.work}/{number}")
            for word in self.merge
            for number in (range(1, jobs + 1) if "{out}" in word else [0])
        ]
        for command in (list(group) for joint, group in groupby(words, "&&".__eq__) if not joint):
            if command[0] != "svtk":
                raise InputError(f"{self.name}: expected an svtk command after :::, found {command[0]!r}")
            run_here(command[1:])
        if any(f"{self.name}/{{job}}.ark" in word for word in self.command):  # an earlier run may have had more jobs
            for path in Path(self.name).iterdir():
                if (shard := re.fullmatch(r"(\d+)\.ark(\.meta)?", path.name)) and int(shard[1]) > jobs:
                    path.unlink()

    def run(self, launcher: Launcher, jobs: int, main: Main, run_here: RunHere) -> tuple[float, list[str]]:
        """Returns the seconds that it took, and the warnings in its logs.

        `main` runs a local job's stages. `run_here` merges, and must keep its ledger in `work`/merge.done.
        """
        start = time.monotonic()
        Path(self.stamp).unlink(missing_ok=True)
        jobs = self._prepare(jobs)
        logs = self._launch(launcher, jobs, main)
        self._merge(jobs, run_here)
        files: dict[str, list[int] | None] = {}
        outputs = set()
        scratch = os.path.realpath(self.work) + os.sep
        for done in Path(self.work).glob("*.done"):
            for path, state, written in ledger.read(str(done)):
                if written:
                    outputs.add(path)
                if not path.startswith(scratch) and files.setdefault(path, state) != state:
                    raise InputError(f"{path} changed while the step {self.name} was reading it; run again")
        seconds = time.monotonic() - start
        stamp = {"signature": self.signature(), "seconds": seconds, "jobs": jobs, "command": shell_line(self.command)}
        stamp |= _local_cost()
        with open_output(self.stamp) as file:
            file.write(
                json.dumps(stamp | {"files": list(files.items()), "outputs": sorted(outputs & files.keys())}).encode()
            )
        shutil.rmtree(self.work, ignore_errors=True)
        return seconds, [line for path in logs for line in tail(path, 1000) if re.match(r"svtk \S+: warning: ", line)]
