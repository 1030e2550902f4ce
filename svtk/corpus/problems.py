"""Collects a corpus's faults, so that the user sees them all at once."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from svtk.errors import InputError, some

SHOWN_OF_A_KIND = 10


class Problems:
    """Faults by kind. The first few of each kind are shown, and the rest counted."""

    def __init__(self) -> None:
        self._shown: list[str] = []
        self._counts: Counter[str] = Counter()

    def add(self, kind: str, message: str) -> None:
        """Record one fault."""
        self._counts[kind] += 1
        if self._counts[kind] <= SHOWN_OF_A_KIND:
            self._shown.append(message)

    def add_ids(self, where: object, ids: Collection[str], fault: str, others: Collection[str] = ()) -> None:
        """One line for a set of ids, with an example from the side that they did not join."""
        if ids:
            example = f" (which has {some(others, 1)})" if others else ""
            self.add(f"{where}: {fault}", f"{where}: {len(ids)} {fault}{example}: {some(ids, 5)}")

    @contextmanager
    def collecting(self, kind: str, where: object = None) -> Iterator[None]:
        """Record an error of the block, after `where` if that is given, instead of raising it."""
        try:
            yield
        except (InputError, OSError) as error:
            self.add(kind, str(error) if where is None else f"{where}: {error}")

    def check(self) -> None:
        """Raise one InputError that lists the faults, if there are any."""
        total = self._counts.total()
        if total == 1:
            raise InputError(self._shown[0])
        if total:
            hidden = {kind: count - SHOWN_OF_A_KIND for kind, count in self._counts.items() if count > SHOWN_OF_A_KIND}
            lines = self._shown + [f"and {count} more of the kind: {kind}" for kind, count in hidden.items()]
            raise InputError("\n  ".join([f"{total} problems:", *lines]))
