"""A recipe over a grid of settings: every point is measured on dev, and only the best on eval."""

import logging
import os
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from svtk.errors import InputError
from svtk.io.trials import read_scores_of, read_trials
from svtk.jobs.points import Point, PointScores, spelt
from svtk.metrics.detection import Costs
from svtk.metrics.summary import RESAMPLED, Figures, assess, differences, draws_for
from svtk.stages.jobs.recipes import recipe_command, sole_use
from svtk.stages.scores.evaluation import read_labelled

Values = dict[str, list[str]]  # FILE.KEY -> the values to try
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SweepResult:
    """Each list has an item for each point, in the order of the grid, whose last setting changes fastest."""

    system: str
    measure: str  # the one of RESAMPLED that chose the best point
    swept: Values  # the settings that have several values
    points: list[Point]
    scores: list[str]  # the files of dev's scores
    dev: list[Figures]
    gaps: list[Figures]  # from the best point; empty for itself, and where there is no bootstrap
    best: int
    eval_scores: str
    eval: Figures | None  # None if eval has no key


def parse_grid(settings: Sequence[str]) -> Values:
    """From `FILE.KEY=A,B,C` words. Commas inside brackets belong to one value, and a repeated setting adds values."""
    grid: Values = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals or "." not in name:
            raise InputError(f"--set {setting!r}: expected FILE.KEY=VALUES, such as ubm.num-gauss=128,256,512")
        values = [value.strip() for value in re.split(r",(?![^\[]*\])", text)]
        if len(values) > 1 and not all(values):
            raise InputError(f"--set {setting!r}: expected a value on each side of every comma")
        grid[name] = list(dict.fromkeys([*grid.get(name, ()), *values]))
    if all(len(values) == 1 for values in grid.values()):
        raise InputError("expected a --set with several values, such as --set ubm.num-gauss=128,256,512")
    return grid


def _points(grid: Values) -> list[Point]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _main_system(script: str) -> str:
    layout = Path(script).with_name("report.toml")
    if not layout.is_file() or "main" not in (keys := tomllib.loads(layout.read_text("utf-8-sig"))):
        raise InputError(f"expected --system, since no report.toml beside {script} names the main one")
    return keys["main"]


def _score_dev(scores: PointScores, grid: Values, swept: Values) -> None:
    """The first point shows what a change to each setting costs. The costliest then changes least often."""
    points = _points(grid)
    log.info("point 1 of %d: %s", len(points), spelt(points[0]))
    seconds = scores.make(points[0], "dev")
    if idle := [name for name in swept if name.partition(".")[0] not in seconds]:
        raise InputError(
            f"{scores.system} does not depend on {idle[0]}: name another --system, or sweep a setting in one of the "
            f"files {', '.join(sorted(seconds))}"
        )
    names = sorted(grid, key=lambda name: -seconds.get(name.partition(".")[0], 0))
    for number, point in enumerate(_points({name: grid[name] for name in names})[1:], 2):
        log.info("point %d of %d: %s", number, len(points), spelt(point))
        scores.make(point, "dev")


def _measure(key: str, paths: list[str], costs: Costs, bootstrap: int) -> list[tuple[Figures, np.ndarray | None]]:
    """As a recipe's report does, so that the two agree."""
    lists = {name: path for name in ("spk2gender", "conditions") if os.path.exists(path := Path(key).with_name(name))}
    known = read_labelled(
        key, costs, speakers=bootstrap > 0, **{name: str(path) for name, path in lists.items() if costs.partitioned}
    )
    return [assess(read_scores_of(path, known.trials), known.truth, costs, bootstrap=bootstrap) for path in paths]


def sweep(
    recipe: str, corpus: str, folder: str, settings: Sequence[str], costs: Costs, *, options: Sequence[str] = (),
    system: str | None = None, measure: str = "eer_percent", bootstrap: int | None = None, nj: int = 0,
    cmd: str = "",
) -> SweepResult:  # fmt: skip
    """Run a recipe, with its own `options`, at each point of the grid `settings`, as far as one system's scores.

    The best point has the lowest `measure` on dev. A tie goes to the other of RESAMPLED, and then to the earlier point.
    """
    grid, (command, environment) = parse_grid(settings), recipe_command(recipe)
    swept, points = {name: values for name, values in grid.items() if len(values) > 1}, _points(grid)
    system, bootstrap = system or _main_system(command[-1]), draws_for(len(points) - 1, bootstrap)
    if not os.path.isdir(corpus):
        raise InputError(f"{corpus}: expected the folder of a corpus")
    scores = PointScores([*command, *options], [f"--nj={nj}", f"--cmd={cmd}"], environment, corpus, folder, system)
    os.makedirs(folder, exist_ok=True)
    with sole_use(Path(folder, ".sweep-lock"), f"{folder}: another sweep is running there"):
        _score_dev(scores, grid, swept)
        paths = [scores.path(point, "dev") for point in points]
        dev = _measure(scores.key("dev"), paths, costs, bootstrap)
        best = min(range(len(dev)), key=lambda number: [dev[number][0][name] for name in (measure, *RESAMPLED)])
        log.info("the best point, on eval: %s", spelt(points[best]))
        scores.make(points[best], "eval")
        eval_scores, on_eval = scores.path(points[best], "eval"), None
        if read_trials(scores.key("eval"))[1] is not None:
            on_eval = _measure(scores.key("eval"), [eval_scores], costs, bootstrap)[0][0]
    gaps: list[Figures] = [{} for _ in points]
    if drawn := [(figures, draws) for figures, draws in dev if draws is not None]:
        gaps = differences(drawn[:best] + drawn[best + 1 :], drawn[best])
        gaps.insert(best, {})
    return SweepResult(
        system, measure, swept, points, paths, [each[0] for each in dev], gaps, best, eval_scores, on_eval
    )
