"""One system's scores at each point of a sweep. A point is a value for each of some settings.

All points run in one EXP, one after another, so a step that two of them have in common is up to date for the second.
Each point's scores are then copied out, with a record of all that they rest on.
"""

import hashlib
import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from svtk.errors import InputError
from svtk.io import ledger
from svtk.io.files import transaction
from svtk.io.text import write_lines
from svtk.io.trials import read_scores, write_scores
from svtk.jobs import local
from svtk.jobs.launcher import CANCEL_SECONDS
from svtk.jobs.lineage import Lineage, lineage, stamps_in_order
from svtk.jobs.steps import code_digest

Point = Mapping[str, str]  # FILE.KEY -> value
_LONGEST_NAME = 200  # characters in a folder's name, where file systems allow 255


def spelt(point: Point, joint: str = " ") -> str:
    """`FILE.KEY=VALUE` for each of a point's settings."""
    return joint.join(map("=".join, point.items()))


class PointScores:
    """Makes and keeps `folder`/points/SYSTEM/POINT/SET, with `folder`/exp as the recipe's EXP.

    `recipe` is the command with its options. `launching` are those options that change no result.
    """

    def __init__(
        self, recipe: Sequence[str], launching: Sequence[str], environment: Mapping[str, str], corpus: str, folder: str,
        system: str,
    ) -> None:  # fmt: skip
        self.exp, self.system = os.path.join(folder, "exp"), system
        self._folder, self._environment = folder, environment
        self._command, self._paths = [*recipe, *launching], [corpus, self.exp]
        self._context = [code_digest(), os.getcwd(), *recipe, os.path.realpath(corpus)]
        self._unneeded: list[str] = []  # by the last point on dev
        self._ledger = os.path.abspath(os.path.join(folder, ".recipe-ledger"))

    def key(self, set_name: str) -> str:
        """The path of a set's trials."""
        return os.path.join(self.exp, "data", set_name, "trials")

    def path(self, point: Point, set_name: str) -> str:
        """Where a point's scores are kept."""
        name = quote(spelt(dict(sorted(point.items())), ","), "=,+", errors="surrogateescape")
        if len(name) > _LONGEST_NAME:
            name = f"{name[:_LONGEST_NAME]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
        return os.path.join(self._folder, "points", self.system, name, set_name)

    def _run(self, point: Point, goal: str, skipped: Sequence[str]) -> Lineage:
        """Run the recipe as far as the file `goal`."""
        Path(self._ledger).unlink(missing_ok=True)
        words = [*self._command, *(f"--set={name}={value}" for name, value in point.items()), f"--stop-after={goal}"]
        variables = {**self._environment, "SVTK_SKIP_STEPS": " ".join(skipped), "SVTK_RECIPE_LEDGER": self._ledger}
        process = subprocess.Popen([*words, "--", *self._paths], env=variables, stdout=2)
        try:
            if process.wait():
                raise InputError(f"the recipe failed at {spelt(point)}. Finished points are kept for the next run")
        finally:
            local.stop([process], grace=CANCEL_SECONDS)
        last = list(stamps_in_order(self.exp).values())[-1:]
        if not any(os.path.realpath(Path(self.exp, goal)) in stamp["outputs"] for stamp in last):
            raise InputError(f"the recipe ended with no svtk command writing {goal}")
        found = lineage(self.exp)
        return self._run(point, goal, []) if set(skipped) & set(found.needed) else found

    def _kept(self, record: Path) -> dict[str, Any] | None:
        with suppress(OSError, ValueError):
            facts = json.loads(record.read_bytes())
            if facts["context"] == self._context and all(ledger.FileState(*each).holds() for each in facts["files"]):
                return facts
        return None

    def make(self, point: Point, set_name: str) -> dict[str, float]:
        """Make a point's scores, unless the kept ones still hold.

        Returns, for each file of settings that they depend on, the seconds of work that a change to it costs.
        """
        path, goal = self.path(point, set_name), f"scores/{set_name}/{self.system}"
        record = Path(path).with_name(f".{set_name}.json")
        if facts := self._kept(record):
            return facts["seconds"]
        found = self._run(point, goal, self._unneeded if set_name == "dev" else [])
        self._unneeded = found.unneeded
        with transaction():  # of its own, so that the scores outlive a later failure
            write_scores(path, *read_scores(os.path.join(self.exp, goal)))
        own = [ledger.FileState(name, ledger.state_of(name)) for name in (path, self.key(set_name))]
        files = [*own, *found.sources, *ledger.read(self._ledger)]
        # What the recipe's script reads for itself may affect any step, so it has no known cost.
        listed = Path(self.exp, "steps", "commands").read_text(errors="replace").splitlines()
        seconds = {Path(line).stem: 0.0 for line in listed if line.startswith("reads ")} | found.seconds
        with transaction():
            write_lines(str(record), [json.dumps({"context": self._context, "seconds": seconds, "files": files})])
        return seconds
