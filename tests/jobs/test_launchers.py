"""Both launchers keep one contract. Run the Slurm cases with `scripts/test.sh -m slurm` where Slurm is up."""

import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from helpers import lines_of, ok, run, svtk, text, wav

from svtk.jobs.splitting import balance, split

slurm = pytest.mark.slurm
both = pytest.mark.parametrize("launcher", ["run-local", pytest.param("run-slurm", marks=slurm)])
SLEEPER = "sh", "-c", "echo $$ > pid.JOB; exec sleep 200"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def sleepers():
    pids = [int(content) for path in Path().glob("pid.*") if (content := path.read_text())]
    return [p for p in psutil.process_iter(["status"]) if p.pid in pids and p.info["status"] != psutil.STATUS_ZOMBIE]


@both
def test_jobs_get_their_number_a_log_and_words_that_stay_text(launcher):
    """Five jobs are more than one array holds on the Slurm that CI starts."""
    words = (
        "echo",
        "JOB $(touch ran) it's",
        "|",
        "tr",
        "i",
        "I",
        ">",
        "out JOB",
        "&&",
        "printenv",
        "OPENBLAS_NUM_THREADS",
    )
    svtk(launcher, "--mem", "1M", "--num-threads", "1", "JOB=3:7", "my logs/x.JOB.log", *words)
    assert [lines_of(f"out {n}") for n in range(3, 8)] == [[f"{n} $(touch ran) It's"] for n in range(3, 8)]
    command, started, threads, ended = lines_of("my logs/x.7.log")
    assert command.startswith("# echo '7 $(touch") and started.startswith("# Started on ")
    assert threads == "1" and ended.startswith("# Ended (code 0)")


@both
def test_a_failed_job_fails_the_launcher_and_shows_its_log(launcher):
    result = run("svtk", launcher, "JOB=1:3", "x.JOB.log", "sh", "-c", "echo $((JOB * 111)); test JOB != 2")
    assert result.returncode == 1
    assert all(part in result.stderr for part in ("job 2 failed", "x.2.log", "222", "(code 1)"))


@both
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_job_running(launcher, number, cold):
    with subprocess.Popen(["svtk", launcher, "JOB=1:6", "x.JOB.log", *SLEEPER]) as process:
        wait_for(sleepers)
        process.send_signal(number)
        assert process.wait(150) == 128 + number
    assert not sleepers()
    assert launcher == "run-local" or not ok("squeue", "--noheader").stdout


@slurm
def test_a_task_cancelled_while_it_waits_is_a_failure():
    words = (
        "svtk",
        "run-slurm",
        "--sbatch-option=--hold",
        "--time=1",
        "--partition=main",
        "JOB=1:2",
        "x.JOB.log",
        "true",
    )
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: ok("squeue", "--noheader").stdout)
        ok("scancel", "--state=PENDING", "--partition=main")
        assert "cancelled" in process.communicate(timeout=150)[1]
        assert process.returncode == 1


@slurm
def test_a_users_own_query_settings_hide_no_job_from_an_interrupt():
    own = {"SQUEUE_STATES": "PENDING", "SQUEUE_PARTITION": "main", "SCANCEL_STATE": "PENDING", "SBATCH_WAIT": "1"}
    words = "svtk", "run-slurm", "--partition=hidden", "JOB=1:3", "x.JOB.log", *SLEEPER
    with subprocess.Popen(words, env=os.environ | own) as process:
        wait_for(sleepers)
        process.terminate()
    assert not sleepers() and not ok("squeue", "--all", "--noheader").stdout


@slurm
def test_the_queue_never_holds_more_than_max_jobs_run():
    svtk("run-slurm", "--max-jobs-run=2", "JOB=1:5", "x.JOB.log", "squeue", "--noheader", "--array", ">", "queue.JOB")
    assert max(len(lines_of(f"queue.{job}")) for job in range(1, 6)) == 2


@slurm
def test_a_job_that_slurm_kills_is_a_failure():
    result = run("svtk", "run-slurm", "x.log", "sh", "-c", "scancel --full --signal=KILL $SLURM_JOB_ID; sleep 100")
    assert result.returncode == 1 and "job 1 failed" in result.stderr


@slurm
def test_slurms_refusal_is_shown():
    result = run("svtk", "run-slurm", "--partition=absent", "x.log", "true")
    assert result.returncode == 1 and "invalid partition" in result.stderr.lower()


def test_a_failure_stops_the_other_local_jobs():
    script = "if [ JOB = 2 ]; then until [ -s pid.1 ]; do sleep 0.05; done; exit 1; fi; " + SLEEPER[2]
    assert run("svtk", "run-local", "--max-jobs-run=2", "JOB=1:9", "x.JOB.log", "sh", "-c", script).returncode == 1
    assert not sleepers() and not Path("pid.3").exists()


def test_rttm_is_split_as_segments():
    text("wav.scp", f"call {wav('call.wav')}")
    text("r.rttm", *(f"SPEAKER call 1 {start} 0.1 <NA> <NA> ann <NA> <NA>" for start in (0.0, 0.1)))
    assert split("segments", "r.rttm", None, 2, iter("ab")) == 2
    assert lines_of("a") + lines_of("b") == [
        "call-ann-00000000-00000100 call 0.0 0.1",
        "call-ann-00000100-00000200 call 0.1 0.2",
    ]


def test_parts_are_balanced_by_work_and_never_empty():
    assert balance([6, 1, 1, 1, 1, 1, 1], 2) == [range(1), range(1, 7)]
    assert [len(balance([1] * 20, 2, [seam])[0]) for seam in (11, 15)] == [11, 10]
    assert balance([1, 100], 50) == [range(1), range(1, 2)]
