"""The check that the shards of an EM pass cover a table exactly once."""

from collections.abc import Iterable

from svtk.errors import InputError, some
from svtk.io.tables.reading import Table


class Coverage:
    """Which shard has each key of a table."""

    def __init__(self, table: Table) -> None:
        self._table = table.name
        self._owners = dict.fromkeys(table.keys(), "")

    def add(self, shard: str, keys: Iterable[str]) -> None:
        """Refuse a key that the table lacks, or that an earlier shard had."""
        for key in keys:
            if (owner := self._owners.get(key)) != "":
                fault = f"is given twice: it is also in {owner}" if owner else f"is not in {self._table}"
                raise InputError(f"{shard}: the utterance {key!r} {fault}")
            self._owners[key] = shard

    def require_all(self) -> None:
        """Refuse a key that no shard had."""
        if missing := [key for key, owner in self._owners.items() if not owner]:
            raise InputError(
                f"a shard is missing: no statistics for {len(missing)} utterances of {self._table}: {some(missing)}"
            )
