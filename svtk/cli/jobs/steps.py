"""The commands that recipes/steps is made of."""

import fcntl
import logging
import os
import re
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import click

from svtk.cli import main
from svtk.cli.stage import COUNT, PATH, arguments, log, stage
from svtk.errors import InputError, located
from svtk.io import ledger
from svtk.io.files import PARTIAL, note_input
from svtk.jobs import local
from svtk.jobs.array import MAX_JOBS, shell_line
from svtk.jobs.launcher import Launcher
from svtk.jobs.serving import serve
from svtk.jobs.steps import CODE, Step
from svtk.jobs.steps import code_digest as digest

_COMMAND_FOLLOWS = {"allow_interspersed_args": False}
_KINDS = ["wavs", "segments", "table", "models", "pairs-by-model", "pairs-by-test"]
# What stages import only once they are at work: in most steps, and in those of one stage.
_COMMON_IMPORTS = "numpy.ma", "numpy.random", "polars", "svtk.io.trials", "svtk.io.tables.reading"
_LATE_IMPORTS = {"train-svm": "libsvm.svm", "train-fsvm": "sklearn.svm", "train-lda": "scipy.linalg"}


def _merge(step: Step, words: list[str]) -> None:
    """Run a stage in this process, with the step's ledger. Its remarks go to a log, and its warnings are shown too."""
    os.environ[ledger.VARIABLE] = f"{step.work}/merge.done"
    levels = {console: console.level for console in log.handlers}
    first = not os.path.exists(os.environ[ledger.VARIABLE])
    handler = logging.FileHandler(f"log/{step.name}.merge.log", "w" if first else "a", errors="backslashreplace")
    try:
        for console in levels:
            console.setLevel(logging.WARNING)
        log.addHandler(handler)
        log.info("# svtk %s", shell_line(words))
        with located(f"{step.name}: {words[0]}"):
            click.get_current_context().find_root().command.main(words, "svtk", standalone_mode=False)
    finally:
        del os.environ[ledger.VARIABLE]
        log.removeHandler(handler)
        handler.close()
        for console, level in levels.items():
            console.setLevel(level)


@stage(
    "run-step --split table f.scp copy svtk copy-table scp:{part} ark:{job}.ark",
    context_settings=_COMMAND_FOLLOWS,
    hidden=True,
)
@click.argument("name")
@click.argument("words", nargs=-1, required=True, metavar="COMMAND... [::: MERGE...]")
@click.option(
    "--split", type=(click.Choice(_KINDS), PATH), metavar="KIND LIST", help=f"Share a list out: {', '.join(_KINDS)}."
)
@click.option("--sizes", type=PATH, help="The scp whose frames measure the work of the list's utterances.")
@click.option(
    "--nj", type=click.IntRange(0, MAX_JOBS), default=0, help="Jobs for a split list; 0 for one for each core."
)
@click.option("--cmd", default="", help="A launcher in Kaldi's convention. Default: local processes.")
@click.option("--cmd-directory", type=PATH, default=".", help="Where the launcher runs.")
@click.option("--check", is_flag=True, help="Run nothing, and fail if the step is out of date.")
@click.option("--position", type=(COUNT, COUNT), default=(0, 0), metavar="N TOTAL", help="Among the recipe's steps.")
def run_step(
    name: str, words: tuple[str, ...], split: tuple[str, str] | None, sizes: str | None,
    nj: int, cmd: str, cmd_directory: str, check: bool, position: tuple[int, int],
) -> None:  # fmt: skip
    """Run one step of a recipe in the current folder, unless it is up to date.

    In COMMAND, {part} is a job's part of the list, {job} its number and {out} a prefix for scratch files. MERGE is
    svtk commands joined by &&, in which a word that holds {out} is repeated for each job.
    """
    if not re.fullmatch(r"[\w-][\w.-]*(/[\w-][\w.-]*)*", name, re.ASCII):
        raise InputError(f"expected a step name of letters, digits and . _ - /, found {name!r}")
    cut = words.index(":::") if ":::" in words else len(words)
    step = Step(name, list(words[:cut]), list(words[cut + 1 :]), split, sizes, os.environ.get(CODE) or digest())
    where = " (step {} of {})".format(*position) if 0 < position[0] <= position[1] else ""
    if step.is_fresh():
        log.info("%s: up to date%s", name, where)
        return
    if check:
        raise InputError(f"{name}: is missing or out of date, and --stage skips it; start from an earlier stage")
    launcher, jobs = Launcher(cmd, cmd_directory), nj or local.allowed_cores()
    seconds, warnings = step.run(launcher, jobs, main.run, partial(_merge, step))
    for line in warnings:
        log.warning("%s: %s", name, line.partition("warning: ")[2])
    log.info("%s: done in %.1f s%s", name, seconds, where)


def _import_for(words: list[str]) -> None:
    """Import what the stages in a step's words will need, so that no later step imports it again."""
    for module in _COMMON_IMPORTS:
        import_module(module)
    for name in (name for before, name in pairwise(words) if before == "svtk"):
        with suppress(ImportError):  # the stage itself will report that, in its log
            main.svtk.get_command(click.get_current_context(), name)
            if name in _LATE_IMPORTS:
                import_module(_LATE_IMPORTS[name])


@stage("serve-steps", hidden=True)
def serve_steps() -> None:
    """Run the svtk commands that a recipe sends, one after another, without starting Python anew for each."""
    serve(main.run, _import_for)


@stage("lock-folder 9 exp/sre 9>exp/sre/.lock", hidden=True)
@click.argument("descriptor", type=COUNT)
@click.argument("folder", type=PATH)
def lock_folder(descriptor: int, folder: str) -> None:
    """Wait for the lock on the calling shell's open file, then clear what a killed run left half written."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        log.info("another run is using %s; waiting for it to end", folder)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    for path in Path(folder).rglob(f".*{PARTIAL}"):
        path.unlink(missing_ok=True)


def _options_of(name: str) -> list[str]:
    context = click.get_current_context().find_root()
    command: click.Command | None = context.command
    for word in name.split():
        command = command.get_command(context, word) if isinstance(command, click.Group) else None
    options = [param for param in (command.params if command else ()) if param.expose_value]
    return [spelling[2:] for option in options for spelling in option.opts if spelling.startswith("--")]


def _check_design(path: str, overrides: list[str]) -> None:
    from svtk.system.training.design import read_design

    read_design(path, overrides)


@stage("gather-settings --set ubm.num-gauss=512 conf my-conf exp/sre/settings", hidden=True)
@arguments("DEFAULT CHOSEN OUTPUT")
@click.option("--set", "overrides", multiple=True, metavar="FILE.KEY=VALUE", help="Change one setting.")
@click.option("--script", "scripts", type=PATH, multiple=True, help="A file of the recipe, to note in the ledger.")
def gather_settings(
    default: str, chosen: str, output: str, overrides: tuple[str, ...], scripts: tuple[str, ...]
) -> None:
    """Write a recipe's settings: CHOSEN's files, DEFAULT's where it has none, and then each --set."""
    from svtk.jobs.settings import gather

    for script in scripts:
        note_input(script)
    gather(default, chosen, overrides, output, _options_of, _check_design)


@stage("code-digest", hidden=True)
def code_digest() -> None:
    """Print the digest of svtk's code and numeric libraries. When it changes, recipes redo their steps."""
    click.echo(digest())


@stage("remove-results 'scores/dev/*'", hidden=True)
@click.argument("patterns", nargs=-1, required=True)
def remove_results(patterns: tuple[str, ...]) -> None:
    """Remove the files that fit a pattern, and that the steps in the current folder recorded as they now are."""
    from svtk.jobs import cleaning

    cleaning.remove_results(".", patterns)
