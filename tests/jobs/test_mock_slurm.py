"""What one node cannot show: other clusters, a slow file system and a busy controller. Time is simulated."""

import subprocess
import time
from pathlib import Path

import pytest

from svtk.errors import InputError
from svtk.jobs import slurm
from svtk.jobs.array import JobArray


class Cluster:
    """One job, which runs for `seconds`, and whose log shows `lag` seconds later."""

    def __init__(self, monkeypatch, seconds, lag=0, outage=(), end="COMPLETED"):
        self.seconds, self.lag, self.outage, self.end = seconds, lag, outage, end
        self.now, self.state, self.calls, self.interrupt = 0.0, None, [], float("inf")
        monkeypatch.setattr(subprocess, "run", self.answer)
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        monkeypatch.setattr(time, "sleep", self.sleep)

    def sleep(self, seconds):
        self.now += seconds
        if self.now > self.interrupt:
            self.interrupt = float("inf")
            raise KeyboardInterrupt
        if self.now > self.seconds and self.state == "RUNNING":
            self.state = self.end
        if self.now > self.seconds + self.lag:
            Path("x.log").write_text("# Ended (code 0) at noon, elapsed time 1 seconds\n")

    def answer(self, command, **_):
        self.calls.append(command)
        self.state = {"sbatch": "RUNNING", "scancel": "CANCELLED"}.get(command[0], self.state)
        listing = "CLUSTER: far\n" + (f"7_0 {self.state}\n" if self.state else "")
        text = {"sbatch": "7;far\n", "scontrol": "MaxArraySize = 1001\n", "squeue": listing}.get(command[0], "")
        return subprocess.CompletedProcess(command, int(self.now) in self.outage, text.encode(), b"timed out")

    def run(self, *options):
        slurm.run(JobArray.parse(["x.log", "true"]), options)


@pytest.mark.parametrize("options", [["--clusters=far"], ["-Mfar"], ["-M", "far"], ["--clusters", "far"], []])
def test_an_interrupt_cancels_on_the_cluster_that_got_the_jobs(monkeypatch, options):
    monkeypatch.setenv("SBATCH_CLUSTERS", "near" if options else "far")
    cluster = Cluster(monkeypatch, 1000)
    cluster.interrupt = 5
    with pytest.raises(KeyboardInterrupt):
        cluster.run(*options)
    assert cluster.state == "CANCELLED"
    assert all("--clusters=far" in call for call in cluster.calls if call[0] != "sbatch")
    assert all("--all" in call for call in cluster.calls if call[0] == "squeue")


@pytest.mark.parametrize(("seconds", "lag", "most_queries"), [(11, 0, 10), (3600, 0, 150), (11, 61, 20)])
def test_the_end_is_seen_within_a_second_of_the_log_with_few_queries(monkeypatch, seconds, lag, most_queries):
    cluster = Cluster(monkeypatch, seconds, lag)
    cluster.run()
    assert seconds + lag < cluster.now <= seconds + lag + 1
    assert sum(call[0] == "squeue" for call in cluster.calls) <= most_queries


def test_a_short_outage_of_the_controller_loses_no_job(monkeypatch):
    cluster = Cluster(monkeypatch, 200, outage=range(10, 150))
    cluster.run()
    assert cluster.state == "COMPLETED"


@pytest.mark.parametrize(("end", "limit"), [("TIMEOUT", 15), ("COMPLETED", 150)])
def test_a_job_whose_log_never_ends_is_a_failure(monkeypatch, end, limit):
    cluster = Cluster(monkeypatch, 10, lag=1e9, end=end)
    with pytest.raises(InputError, match=f"(?s)job 1 failed.*{end}"):
        cluster.run()
    assert cluster.now < limit
