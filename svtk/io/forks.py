"""Whether polars can run in this process. A fork copies its pool without the threads, and it then waits for ever."""

import os
import sys

polars_may_hang = False


def _after_fork() -> None:
    global polars_may_hang
    polars_may_hang = "polars" in sys.modules


os.register_at_fork(after_in_child=_after_fork)
