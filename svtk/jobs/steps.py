"""A recipe's step: run unless its command, svtk's code and every file that it touched are as they were.

Nobody declares a step's inputs. Its stages note each file that they open in a ledger, so nothing can be forgotten.
The working directory is EXP: `steps/NAME.json` is a finished step's stamp, and `work/NAME/` an unfinished one's state.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

from svtk.errors import InputError
from svtk.io import ledger
from svtk.io.files import open_output, transaction
from svtk.jobs import local
from svtk.jobs.array import JobArray, shell_line, tail
from svtk.jobs.launcher import Launcher


def _code_digest() -> str:
    package = Path(__file__).parent.parent
    sources = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".so", ".jinja"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@dataclass(frozen=True)
class Step:
    name: str
    command: list[str]
    merge: list[str]
    split: tuple[str, str] | None  # kind and list
    sizes: str | None

    @property
    def stamp(self) -> str:
        return f"steps/{self.name}.json"

    @property
    def work(self) -> str:
        return f"work/{self.name}"

    def signature(self) -> str:
        """The number of jobs and the launcher are not part of it: they change no result."""
        return hashlib.sha256(json.dumps([asdict(self), os.getcwd(), _code_digest()]).encode()).hexdigest()

    def is_fresh(self) -> bool:
        with suppress(OSError, ValueError, KeyError, TypeError):
            stamp = json.loads(Path(self.stamp).read_bytes())
            return stamp["signature"] == self.signature() and all(
                ledger.Entry(*each).holds() for each in stamp["files"]
            )
        return False

    def _script(self, words: list[str]) -> str:
        """Bash for job $1. Its ledger gets the name *.done only if the whole command succeeds."""
        line = shell_line(words)
        for mark, value in (("{part}", f"{self.work}/%s.part"), ("{out}", f"{self.work}/%s"), ("{job}", "%s")):
            line = line.replace(mark, value % "'\"$1\"'")  # the braces made shlex quote the word
        return f"""\
set -eo pipefail
cd {shlex.quote(os.getcwd())}
[ ! -e {self.work}/"$1".done ] || exit 0
export {ledger.VARIABLE}="$PWD/{self.work}/$1.$HOSTNAME.$$.ledger"
: >"${ledger.VARIABLE}"
svtk() {{ {shlex.quote(sys.executable)} -P -m svtk "$@"; }}
echo "# on $HOSTNAME:" {shlex.quote(shell_line(words))} >&2
{line} || exit
mv "${ledger.VARIABLE}" {self.work}/"$1".done
"""

    def _prepare(self, jobs: int) -> int:
        """Split the list, and keep the jobs of an interrupted attempt whose files still hold."""
        work, plan = Path(self.work), f"{self.signature()} {jobs}"
        if not (work / "plan").exists() or (work / "plan").read_text() != plan:
            shutil.rmtree(work, ignore_errors=True)
        work.mkdir(parents=True, exist_ok=True)
        (work / "plan").write_text(plan)
        for name in ("split.done", "merge.done"):
            (work / name).unlink(missing_ok=True)
        if self.split:
            from svtk.jobs.splitting import split

            with transaction(ledger_path=str(work / "split.done")):
                jobs = split(*self.split, self.sizes, jobs, (f"{self.work}/{number}.part" for number in count(1)))
        for done in work.glob("[0-9]*.done"):
            if not all(entry.holds() for entry in ledger.read(str(done))):
                done.unlink()
        return jobs if self.split else 1

    def _launch(self, launcher: Launcher, jobs: int) -> Iterator[str]:
        """Run the jobs and then the merge, and yield their logs."""
        Path(script := f"{self.work}/job.sh").write_text(self._script(self.command), errors="surrogateescape")
        array = JobArray("{}", range(1, jobs + 1), f"log/{self.name}.{{}}.log", [])
        failure = launcher.run(
            ".", script, f"log/{self.name}", jobs, lambda: len(list(Path(self.work).glob("[0-9]*.done"))), jobs, "jobs"
        )
        os.listdir(self.work)  # makes NFS look again
        if failed := [number for number in array.numbers if not os.path.exists(f"{self.work}/{number}.done")]:
            raise failure(failed[0])
        yield from map(array.log, array.numbers)
        if self.merge:
            words = [
                word.replace("{out}", f"{self.work}/{number}")
                for word in self.merge
                for number in (array.numbers if "{out}" in word else [0])
            ]
            Path(script := f"{self.work}/merge.sh").write_text(self._script(words), errors="surrogateescape")
            merge = JobArray(None, range(1), f"log/{self.name}.merge.log", ["bash", script, "merge"])
            list(local.run(merge))
            yield merge.log_pattern

    def run(self, launcher: Launcher, jobs: int) -> tuple[float, list[str]]:
        """Returns the seconds that it took, and the warnings in its logs."""
        start = time.monotonic()
        Path(self.stamp).unlink(missing_ok=True)
        jobs = self._prepare(jobs)
        logs = list(self._launch(launcher, jobs))
        files: dict[str, list[int] | None] = {}
        scratch = os.path.realpath(self.work) + os.sep
        for done in Path(self.work).glob("*.done"):
            for path, state in ledger.read(str(done)):
                if not path.startswith(scratch) and files.setdefault(path, state) != state:
                    raise InputError(f"{path} changed while the step {self.name} was reading it; run again")
        seconds = time.monotonic() - start
        stamp = {"signature": self.signature(), "seconds": seconds, "jobs": jobs, "command": shell_line(self.command)}
        with open_output(self.stamp) as file:
            file.write(json.dumps(stamp | {"files": list(files.items())}).encode())
        shutil.rmtree(self.work, ignore_errors=True)
        return seconds, [line for log in logs for line in tail(log, 1000) if re.match(r"svtk \S+: warning: ", line)]
