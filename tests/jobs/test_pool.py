import logging
import operator
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import click
import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from helpers import text

from svtk.cli.jobs.options import pool_options
from svtk.errors import InputError
from svtk.io import ledger
from svtk.io.files import permit_command, transaction
from svtk.io.text import read_map
from svtk.jobs import local
from svtk.jobs.array import JobArray
from svtk.jobs.pool import Pool


@pytest.mark.parametrize("cmd", ["", "svtk run-local", pytest.param("svtk run-slurm", marks=pytest.mark.slurm)])
def test_results_come_in_order_and_nothing_is_left(cmd):
    results = Pool(2, cmd, "my JOB's scratch").map(partial(np.multiply, np.arange(3)), range(5))
    assert [result.tolist() for result in results] == [[0, n, 2 * n] for n in range(5)]
    assert [str(path) for path in Path().rglob("*")] == ["my JOB's scratch"]


def test_one_job_or_one_task_runs_here_and_others_on_one_thread_in_a_private_folder():
    assert (
        list(Pool(1).map(lambda _: os.getpid(), "ab")) + list(Pool(4).map(lambda _: os.getpid(), "a"))
        == [os.getpid()] * 3
    )
    assert list(Pool(4, "absent").map(abs, [])) == []
    lines = ["echo $OPENBLAS_NUM_THREADS", "ls -ld scratch/.svtk-pool-* | cut -c 1-10"]
    assert list(Pool(2, scratch="scratch").map(subprocess.getoutput, lines)) == ["1", "drwx------"]


def test_a_tasks_error_is_the_callers():
    with pytest.raises(InputError, match=r"^refusing to run '[ab]'[^\n]*$"):
        list(Pool(2).map(permit_command, "ab"))
    with pytest.raises(InputError, match=r"(?s)job \d failed.*TypeError"):
        list(Pool(2).map(abs, "ab"))
    with pytest.raises(InputError, match="'true' did not start it"):
        list(Pool(2, "true").map(abs, [1, 2]))


def test_permission_inputs_and_warnings_cross_between_caller_and_jobs(caplog):
    calls = [
        partial(permit_command, "x"),
        partial(read_map, text("a", "k v")),
        partial(logging.getLogger("svtk.x").warning, "odd"),
    ]
    with transaction(True, "ledger"):
        assert list(Pool(2).map(operator.call, calls)) == [None, {"k": "v"}, None]
    assert [entry.path for entry in ledger.read("ledger")] == [os.path.abspath("a")]
    assert caplog.messages == ["odd"]


def test_an_interrupt_leaves_no_job_and_no_file(cold):
    code = (
        "import os; from svtk.jobs.pool import Pool; list(Pool(2, '', 's').map(os.system, ['touch up; sleep 200'] * 2))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as process:
        next(_ for _ in local.polls() if Path("up").exists() or process.poll() is not None)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
    assert family and not [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    assert not os.listdir("s")


def test_local_jobs_leave_the_callers_other_children_alone():
    with subprocess.Popen(["sh", "-c", "exit 7"]) as other:
        list(local.run(JobArray.parse(["x.log", "sleep", "0.2"])))
        assert other.wait() == 7


def test_options_win_over_a_recipes_environment():
    command = click.command()(pool_options(click.argument("word")(lambda word, pool: print(word, pool))))
    recipe = {"SVTK_NJ": "5", "SVTK_CMD": "q.pl", "SVTK_CMD_DIRECTORY": "/egs"}
    assert CliRunner().invoke(command, ["w"]).output == f"w {Pool(0)}\n"
    assert CliRunner().invoke(command, ["--nj=3", "w"], env=recipe).output == f"w {Pool(3, 'q.pl', None, '/egs')}\n"
