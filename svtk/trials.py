"""Trials as integer codes, so that tens of millions fit in memory and join quickly."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtk.errors import InputError


def positions(names: list[str], among: list[str]) -> np.ndarray:
    """Where each name is in `among`, or -1."""
    index = {name: i for i, name in enumerate(among)}
    return np.array([index.get(name, -1) for name in names], np.int32)


@dataclass(frozen=True, eq=False)
class Trials:
    """N pairs of a model and a test."""

    models: list[str]
    tests: list[str]
    model_index: np.ndarray  # (N,) into models
    test_index: np.ndarray  # (N,) into tests

    @classmethod
    def concatenate(cls, parts: list["Trials"]) -> "Trials":
        """The trials of each part in turn."""
        models = list(dict.fromkeys(name for part in parts for name in part.models))
        tests = list(dict.fromkeys(name for part in parts for name in part.tests))
        model_index = np.concatenate([positions(part.models, models)[part.model_index] for part in parts])
        test_index = np.concatenate([positions(part.tests, tests)[part.test_index] for part in parts])
        return cls(models, tests, model_index, test_index)

    def __len__(self) -> int:
        return len(self.model_index)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        for start in range(0, len(self), 1 << 16):
            models, tests = (index[start : start + (1 << 16)].tolist() for index in (self.model_index, self.test_index))
            yield from zip(map(self.models.__getitem__, models), map(self.tests.__getitem__, tests), strict=True)

    def name(self, row: int | np.integer) -> str:
        """`model test`, for messages."""
        return f"{self.models[self.model_index[row]]} {self.tests[self.test_index[row]]}"

    def subset(self, rows: np.ndarray) -> "Trials":
        """The given rows (indices or a mask), with only the ids that they use."""
        models, model_index = _compact(self.models, self.model_index[rows])
        tests, test_index = _compact(self.tests, self.test_index[rows])
        return Trials(models, tests, model_index, test_index)

    def _codes(self, model_index: np.ndarray, test_index: np.ndarray) -> np.ndarray:
        codes: np.ndarray = model_index.astype(np.int32 if self._cells() < 1 << 31 else np.int64)
        codes *= len(self.tests)
        codes += test_index
        return codes

    def _cells(self) -> int:
        return len(self.models) * len(self.tests)

    def repeated(self) -> np.ndarray:
        """The rows that repeat an earlier trial."""
        codes = self._codes(self.model_index, self.test_index)
        codes.sort()
        if (codes[1:] != codes[:-1]).all():  # the usual case, and ten times quicker than ordering the rows
            return np.empty(0, np.int64)
        codes = self._codes(self.model_index, self.test_index)
        order = np.argsort(codes, kind="stable")
        codes = codes[order]
        return np.sort(order[1:][codes[1:] == codes[:-1]])

    def find(self, wanted: "Trials") -> np.ndarray:
        """For each wanted trial, its row here, or -1."""
        models = positions(wanted.models, self.models)[wanted.model_index]
        tests = positions(wanted.tests, self.tests)[wanted.test_index]
        if np.array_equal(models, self.model_index) and np.array_equal(tests, self.test_index):
            return np.arange(len(self))
        if not len(self):
            return np.full(len(wanted), -1)
        codes, wanted_codes = self._codes(self.model_index, self.test_index), self._codes(models, tests)
        if self._cells() <= 4 * len(self):  # most models meet most tests: a table of all the pairs needs no sorting
            table = np.full(self._cells(), -1, np.int32)
            table[codes] = np.arange(len(self), dtype=np.int32)
            return np.where((models < 0) | (tests < 0), -1, table.take(wanted_codes, mode="clip"))
        order, wanted_order = np.argsort(codes), np.argsort(wanted_codes)
        rows = np.empty(len(wanted), np.int64)  # a sorted search stays in the cache
        rows[wanted_order] = order[np.searchsorted(codes[order], wanted_codes[wanted_order]).clip(max=len(self) - 1)]
        rows[(codes[rows] != wanted_codes) | (models < 0) | (tests < 0)] = -1
        return rows

    def join(self, wanted: "Trials") -> np.ndarray:
        """Like `find`, but a missing trial is an error."""
        rows = self.find(wanted)
        if len(missing := np.flatnonzero(rows < 0)):
            example = f"; it has {self.name(0)!r}" if len(missing) == len(wanted) and len(self) else ""
            raise InputError(
                f"expected {len(wanted)} trials, found {len(wanted) - len(missing)} of them; "
                f"the first missing is {wanted.name(missing[0])!r}{example}"
            )
        return rows

    @cached_property
    def rows_by_test(self) -> dict[str, np.ndarray]:
        """The rows of each test."""
        return _group(self.tests, self.test_index)

    @cached_property
    def rows_by_model(self) -> dict[str, np.ndarray]:
        """The rows of each model."""
        return _group(self.models, self.model_index)


def _compact(names: list[str], index: np.ndarray) -> tuple[list[str], np.ndarray]:
    used = np.bincount(index, minlength=len(names)) > 0
    return [names[i] for i in np.flatnonzero(used)], (np.cumsum(used, dtype=np.int32) - 1)[index]


def _group(names: list[str], index: np.ndarray) -> dict[str, np.ndarray]:
    ends = np.cumsum(np.bincount(index, minlength=len(names)))
    return dict(zip(names, np.split(np.argsort(index, kind="stable"), ends)[:-1], strict=True))


def pair_key(model: str, utterance: str) -> str:
    """One table key for a pair: `model,utterance`, with `%` and `,` in the ids escaped."""
    return ",".join(name.replace("%", "%25").replace(",", "%2C") for name in (model, utterance))


def split_pair_key(key: str) -> tuple[str, str]:
    """The model and the utterance of a pair_key."""
    names = [name.replace("%2C", ",").replace("%25", "%") for name in key.split(",")]
    if len(names) != 2:
        raise InputError(f"expected a key of the form model,utterance, found {key!r}")
    return names[0], names[1]
