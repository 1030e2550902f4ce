"""Launchers, and the step runner that recipes are made of."""

import fcntl
import re
from contextlib import closing
from pathlib import Path

import click

from svtk.cli.stage import COUNT, PATH, log, options, stage
from svtk.errors import InputError
from svtk.io.files import PARTIAL
from svtk.jobs import local, slurm
from svtk.jobs.array import MAX_JOBS, JobArray
from svtk.jobs.launcher import Launcher
from svtk.jobs.steps import Step
from svtk.progress import progress

_COMMAND_FOLLOWS = {"allow_interspersed_args": False}
_KINDS = ["wavs", "segments", "table", "models", "pairs-by-model", "pairs-by-test"]
_launcher_options = options(
    click.argument("words", nargs=-1, metavar="[JOB=1:N] LOG COMMAND..."),
    click.option("--num-threads", type=click.IntRange(1), default=1, help="Cores for each job; BLAS is held to them."),
    click.option("--max-jobs-run", type=COUNT, default=0, help="Jobs at once; 0 for as many as there is room for."),
)


@stage(
    "run-local JOB=1:4 log/stats.JOB.log svtk acc-ubm-stats ubm.npz scp:JOB.scp JOB.npz",
    context_settings=_COMMAND_FOLLOWS,
)
@_launcher_options
@click.option("--mem", help="Part of Kaldi's convention; it has no effect here.")
def run_local(words: tuple[str, ...], num_threads: int, max_jobs_run: int, mem: str | None) -> None:
    """Run an array of jobs on this machine, like Kaldi's run.pl."""
    jobs = JobArray.parse(words, num_threads)
    with closing(local.run(jobs, max_jobs_run)) as counts:
        list(progress(local.count_up(counts), "jobs", len(jobs.numbers)))


@stage(
    "run-slurm --mem 2G --time 30 JOB=1:40 log/x.JOB.log svtk acc-ubm-stats ubm.npz scp:JOB.scp JOB.npz",
    context_settings=_COMMAND_FOLLOWS,
)
@_launcher_options
@click.option("--mem", help="Memory for each job, such as 4G.")
@click.option("--time", help="Time limit for each job, as sbatch reads it: minutes, or H:MM:SS.")
@click.option("--partition", help="Slurm's partition.")
@click.option("--account", help="Slurm's account.")
@click.option("--sbatch-option", multiple=True, help="Any other option, such as --sbatch-option=--qos=long.")
def run_slurm(
    words: tuple[str, ...], num_threads: int, max_jobs_run: int, sbatch_option: tuple[str, ...], **named: str | None
) -> None:
    """Run an array of jobs through sbatch, and wait for them."""
    chosen = [f"--{name}={value}" for name, value in named.items() if value]
    slurm.run(JobArray.parse(words, num_threads), [*chosen, *sbatch_option], max_jobs_run)


@stage("run-step --split table f.scp copy svtk copy-table scp:{part} ark:{job}.ark", context_settings=_COMMAND_FOLLOWS)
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
def run_step(
    name: str, words: tuple[str, ...], split: tuple[str, str] | None, sizes: str | None,
    nj: int, cmd: str, cmd_directory: str, check: bool,
) -> None:  # fmt: skip
    """Run one step of a recipe in the current folder, unless it is up to date.

    In COMMAND, {part} is a job's part of the list, {job} its number and {out} a prefix for scratch files. In MERGE, a
    word that holds {out} is repeated for each job.
    """
    if not re.fullmatch(r"[\w-][\w.-]*(/[\w-][\w.-]*)*", name, re.ASCII):
        raise InputError(f"expected a step name of letters, digits and . _ - /, found {name!r}")
    cut = words.index(":::") if ":::" in words else len(words)
    step = Step(name, list(words[:cut]), list(words[cut + 1 :]), split, sizes)
    if step.is_fresh():
        log.info("%s: up to date", name)
        return
    if check:
        raise InputError(f"{name}: is missing or out of date, and --stage skips it; start from an earlier stage")
    seconds, warnings = step.run(Launcher(cmd, cmd_directory), nj or local.allowed_cores())
    for line in warnings:
        log.warning("%s: %s", name, line.partition("warning: ")[2])
    log.info("%s: done in %.1f s", name, seconds)


@stage("lock-folder 9 exp/sre 9>exp/sre/.lock")
@click.argument("descriptor", type=COUNT)
@click.argument("folder", type=PATH)
def lock_folder(descriptor: int, folder: str) -> None:
    """Wait for the lock on the calling shell's open file, then clear what a killed run left half written."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        log.info("another run is using %s; waiting for it to end", folder)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    for partial in Path(folder).rglob(f".*{PARTIAL}"):
        partial.unlink(missing_ok=True)


@stage("run-tasks .svtk-pool-x1y2 3", hidden=True)
@click.argument("folder", type=PATH)
@click.argument("job", type=click.IntRange(1))
def run_tasks(folder: str, job: int) -> None:
    """One job of a command that has --nj and --cmd, which starts it by itself."""
    from svtk.jobs.pool import work

    work(Path(folder), job)
