"""Progress of long loops. It shows only where svtk's log does, so a library call is silent unless asked."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger("svtk")


def progress(items: Iterable[T], unit: str, total: int | None = None) -> Iterator[T]:
    """A bar on a terminal, and elsewhere a log line every half minute."""
    total = len(items) if total is None and hasattr(items, "__len__") else total  # type: ignore[arg-type]
    if log.isEnabledFor(logging.INFO) and sys.stderr and sys.stderr.isatty():
        from tqdm import tqdm

        yield from tqdm(items, total=total, unit=f" {unit}", delay=0.5, leave=False)
        return
    due = time.monotonic() + 30
    for done, item in enumerate(items):
        if time.monotonic() > due:
            log.info("%d%s %s done", done, f" of {total}" if total else "", unit)
            due = time.monotonic() + 30
        yield item
