"""The options of a command that shares its work out among jobs."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

from svtk.cli.stage import PATH, options
from svtk.jobs.array import MAX_JOBS
from svtk.jobs.launcher import CMD, CMD_DIRECTORY, NJ, SCRATCH

job_options = options(
    click.option("--nj", type=click.IntRange(0, MAX_JOBS), default=0, envvar=NJ, help="Jobs; 0 for one for each core."),
    click.option(
        "--cmd",
        default="",
        envvar=CMD,
        help='A launcher in Kaldi\'s convention, such as "svtk run-slurm --mem 4G". Default: local processes.',
    ),
)


def pool_options(function: Callable[..., Any]) -> Any:
    """Add --nj, --cmd and --scratch, which reach the command as one argument, `pool`. A recipe sets their defaults."""

    @functools.wraps(function)
    def with_pool(*args: Any, nj: int, cmd: str, scratch: str | None, **others: Any) -> Any:
        from svtk.jobs.pool import Pool

        return function(*args, pool=Pool(nj, cmd, scratch, os.environ.get(CMD_DIRECTORY, ".")), **others)

    text = "A folder for the jobs' temporary files. Default: the current one with --cmd, or else the system's."
    return job_options(click.option("--scratch", type=PATH, envvar=SCRATCH, help=text)(with_pool))
