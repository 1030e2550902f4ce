"""Results from forks."""

import os
import signal
import time

import psutil

from svtk.jobs.streaming import forked_map


def test_results_come_in_order_from_other_processes_even_when_a_pipe_fills():
    results = list(forked_map(lambda number: (number, os.getpid(), bytes(100_000)), range(10), 3))
    assert [each[0] for each in results] == list(range(10))
    assert len({each[1] for each in results} - {os.getpid()}) == 3


def test_results_end_before_the_item_on_which_a_fork_is_killed():
    def fatal(number):
        return os.kill(os.getpid(), signal.SIGKILL) if number == 5 else number

    assert list(forked_map(fatal, range(10), 2)) == [0, 1, 2, 3, 4]


def test_no_fork_outlives_a_reader_that_stops_early():
    results = forked_map(lambda number: time.sleep(600 * number) or os.getpid(), [0, 0, 1, 1], 2)
    forks = [next(results), next(results)]
    results.close()
    assert not any(map(psutil.pid_exists, forks))
