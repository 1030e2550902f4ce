"""Launchers."""

from contextlib import closing
from pathlib import Path

import click

from svtk.cli.stage import COUNT, PATH, options, stage
from svtk.jobs import local, slurm
from svtk.jobs.array import JobArray
from svtk.progress import progress

_COMMAND_FOLLOWS = {"allow_interspersed_args": False}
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
@click.option("--clusters", help="The Slurm clusters to choose among, with commas.")
@click.option("--sbatch-option", multiple=True, help="Any other option, such as --sbatch-option=--qos=long.")
def run_slurm(
    words: tuple[str, ...], num_threads: int, max_jobs_run: int, sbatch_option: tuple[str, ...], **named: str | None
) -> None:
    """Run an array of jobs through sbatch, and wait for them."""
    chosen = [f"--{name}={value}" for name, value in named.items() if value]
    slurm.run(JobArray.parse(words, num_threads), [*chosen, *sbatch_option], max_jobs_run)


@stage("run-tasks .svtk-pool-x1y2 3", hidden=True)
@click.argument("folder", type=PATH)
@click.argument("job", type=click.IntRange(1))
def run_tasks(folder: str, job: int) -> None:
    """One job of a command that has --nj and --cmd, which starts it by itself."""
    from svtk.jobs.pool import work

    work(Path(folder), job)
