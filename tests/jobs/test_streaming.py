"""Results from forks."""

import os
import signal
import time

import psutil
import pytest

from svtk.jobs.streaming import forked_map


def test_results_come_in_order_from_other_processes_even_when_a_pipe_fills():
    results = list(forked_map(lambda number: (number, os.getpid(), bytes(100_000)), range(10), 3))
    assert [each[0] for each in results] == list(range(10))
    assert len({each[1] for each in results} - {os.getpid()}) == 3


def test_the_parent_takes_over_from_a_fork_that_is_killed_and_meets_its_errors():
    parent = os.getpid()

    def fatal(number):
        return os.kill(os.getpid(), signal.SIGKILL) if number == 5 and os.getpid() != parent else number

    assert list(forked_map(fatal, range(10), 2)) == list(range(10))
    with pytest.raises(ZeroDivisionError):
        list(forked_map(lambda number: 1 / (number - 3), range(6), 2))


def test_no_fork_outlives_a_reader_that_stops_early():
    results = forked_map(lambda number: time.sleep(600 * number) or os.getpid(), [0, 0, 1, 1], 2)
    forks = [next(results), next(results)]
    results.close()
    assert not any(map(psutil.pid_exists, forks))
