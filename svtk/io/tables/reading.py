"""Reading tables, in order or by key."""

import logging
import os
import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import IO, NamedTuple

import numpy as np

from svtk.errors import InputError, located, some
from svtk.io.files import is_command, is_stream, note_input, open_input, permit_command
from svtk.io.provenance import Record, require_same
from svtk.io.scratch import needing_room
from svtk.io.tables.archives import Entry, file_record, walk
from svtk.io.tables.foreign import Npz, read_whole_file
from svtk.io.tables.indexes import IndexCheck
from svtk.io.tables.objects import encode_array, read_array
from svtk.io.tables.places import Place, note_archives, parse_place
from svtk.io.tables.specifiers import parse_specifier
from svtk.io.text import read_map

log = logging.getLogger(__name__)


class _Origin(NamedTuple):
    name: str
    record: Record


def _cut(array: np.ndarray, ranges: str) -> np.ndarray:
    """Apply `first:last[,first:last]`, ends included."""
    slices = []
    for axis, text in enumerate(ranges.split(",")):
        size = array.shape[axis] if axis < array.ndim else 0
        match = re.fullmatch(r"(\d{1,18}):(\d{1,18})", f"0:{size - 1}" if text in ("", ":") else text)
        # Kaldi's own scripts overshoot the last row by up to three, through rounding of segment times.
        if not match or not int(match[1]) <= int(match[2]) < size + (3 if axis == 0 else 0) or int(match[1]) >= size:
            raise InputError(f"expected a range inside the shape {array.shape}, found [{ranges}]")
        slices.append(slice(int(match[1]), int(match[2]) + 1))
    return array[tuple(slices)]


def _until_damaged(entries: Iterator[Entry]) -> Iterator[Entry]:
    try:
        yield from entries
    except InputError as error:
        log.warning("skipped the rest of the archive, as option p asks: %s", error)


class _Records:
    """The records of a table's parts, which must all have come from the same settings."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.first: _Origin | None = None

    def add(self, record: Record | None, part: str | None = None) -> None:
        if record and self.first:
            require_same(self.first, _Origin(part or "a later part of it", record))
        elif record:
            self.first = _Origin(part or self._name, record)


class Table:
    """A table of finite float arrays. Iterate over it for (key, array), or index it by key.

    Iteration streams. Indexing a pipe first copies it to a temporary file. Unless `ragged`, all entries must have
    the same last dimension. `index` stands in for the lines of an scp file that the caller has read already.
    """

    def __init__(
        self, specifier: str, ragged: bool = False, matrices: bool = False, index: dict[str, str] | None = None
    ) -> None:
        self.name, self._index = specifier, index
        self._specifier = parsed = parse_specifier(specifier)
        self._ragged = ragged
        self._matrices = matrices
        self._width: tuple[int, str] | None = None  # and what set it
        self._records = _Records(specifier)
        self._open: tuple[str, IO[bytes]] | None = None
        self._stream: Iterator[Entry] | None = None
        self._npz: Npz | None = None
        if parsed.npz:
            with located(specifier):
                self._npz = Npz(parsed.npz)
            self._records.add(self._npz.record)
        elif parsed.scp:
            for path, is_archive in {place.path: bool(place.offset) for place in self._places.values()}.items():
                self._note_file(path, is_archive)
        elif parsed.ark and is_stream(parsed.ark):
            for listed in filter(os.path.isfile, re.findall(r"""\bscp[,a-z]*:([^\s'"|]+)""", parsed.ark)):
                with suppress(InputError):  # the command will say what is wrong with it
                    note_archives(read_map(listed).values())
            self._stream = walk(parsed.ark, specifier, self._records.add)
            self._read_ahead(1)  # the first entry brings the record
        elif parsed.ark:
            self._note_file(parsed.ark, True)
        self.record = self._records.first.record if self._records.first else Record()

    def __del__(self) -> None:
        if opened := getattr(self, "_open", None):
            opened[1].close()

    def _note_file(self, path: str, is_archive: bool) -> None:
        try:
            if is_command(path):
                with located(self.name):
                    permit_command(path)
            elif is_archive:
                self._records.add(file_record(path), path)
            else:
                os.stat(note_input(path))
        except OSError:
            if not (self._specifier.permissive and self._specifier.scp):
                raise

    def _entries(self, skip: bool = False) -> Iterator[Entry]:
        assert self._specifier.ark
        entries = self._stream or walk(self._specifier.ark, self.name, self._records.add, skip)
        return _until_damaged(entries) if self._specifier.permissive else entries

    def _read_ahead(self, count: int) -> list[Entry]:
        """A pipe's next entries, which it will give again."""
        entries = self._entries()
        ahead = list(islice(entries, count))
        self._stream = chain(ahead, entries)
        return ahead

    @cached_property
    def _places(self) -> dict[str, Place]:
        if self._npz:
            places = dict.fromkeys(self._npz.keys, Place(""))
            if len(places) < len(self._npz.keys):
                raise InputError(f"{self.name}: duplicate key {Counter(self._npz.keys).most_common(1)[0][0]!r}")
        elif self._specifier.scp:
            lines = self._index or read_map(self._specifier.scp)
            places = {key: parse_place(value) for key, value in lines.items()}
        elif self._stream is None:
            places = {key: Place(self._specifier.ark or "", offset) for key, offset, _ in self._entries(skip=True)}
        else:
            spool, places = tempfile.TemporaryFile(), {}  # noqa: SIM115 (it lives as long as the table)
            self._open = "", spool
            with needing_room():
                for key, _, array in self._entries():
                    places[key] = Place("", spool.tell())
                    spool.write(encode_array(array))
                spool.flush()
        if not places:
            raise InputError(f"{self.name}: expected at least one entry, found none")
        return places

    @cached_property
    def _index_check(self) -> IndexCheck:
        assert self._specifier.scp
        return IndexCheck(self._specifier.scp, self._places.values(), self._specifier.renamed)

    def _checked(self, key: str, array: np.ndarray) -> np.ndarray:
        if not np.isfinite(array).all():
            raise InputError(f"{self.name}: key {key!r}: expected finite values, found NaN or infinity")
        if not self._ragged:
            if not array.size:
                raise InputError(f"{self.name}: key {key!r}: expected values, found an empty entry")
            if self._matrices and array.ndim != 2:
                raise InputError(f"{self.name}: key {key!r}: expected a matrix, found a vector")
            width, source = self._width = self._width or (array.shape[-1], f"key {key!r}")
            if array.shape[-1] != width:
                raise InputError(
                    f"{self.name}: key {key!r}: expected {width} columns as in {source}, found {array.shape[-1]}"
                )
        return array

    def _read_at(self, key: str, place: Place, skip: bool) -> np.ndarray:
        if self._npz:
            return self._npz[key]
        if is_command(place.path):
            with open_input(place.path) as pipe:
                return read_array(pipe)
        if not self._open or self._open[0] != place.path:
            previous, self._open = self._open, (place.path, open(place.path, "rb"))  # noqa: SIM115
            if previous:
                previous[1].close()
        file = self._open[1]
        if place.offset is None:
            return read_whole_file(file)
        if self._specifier.scp:
            self._index_check.check(key, place, file)
        file.seek(place.offset)
        return read_array(file, skip)

    def _fetch(self, key: str, skip: bool = False) -> np.ndarray:
        self.require([key])
        place = self._places[key]
        with located(f"{self.name}: key {key!r}"):
            array = self._read_at(key, place, skip)
            return array if place.ranges is None else _cut(array, place.ranges)

    def __getitem__(self, key: str) -> np.ndarray:
        return self._checked(key, self._fetch(key))

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        if self._specifier.ark and "_places" not in self.__dict__:
            yield from ((key, self._checked(key, array)) for key, _, array in self._entries())
            return
        skipped = 0
        for key in self._places:
            try:
                array = self[key]
            except (InputError, OSError) as error:
                if not self._specifier.permissive:
                    raise
                skipped += 1
                log.warning("skipped %r, as option p asks: %s", key, error)
            else:
                yield key, array
        if skipped:
            log.warning("skipped %d of %d entries of %s", skipped, len(self._places), self.name)

    @property
    def streams(self) -> bool:
        """Whether to read it in order: any other use copies a pipe, and option p may skip a listed key."""
        return self._stream is not None or self._specifier.permissive

    def head(self, count: int) -> list[np.ndarray]:
        """The first entries' arrays. A pipe gives them again afterwards."""
        if self._stream is not None and "_places" not in self.__dict__:
            return [self._checked(key, array) for key, _, array in self._read_ahead(count)]
        return [array for _, array in islice(self, count)]

    def expect_columns(self, width: int, source: str) -> None:
        """Refuse from now on an entry with another last dimension. `source` names what has this one."""
        self._width = width, source

    @property
    def columns(self) -> int:
        """The last dimension of the entries, once one has been read."""
        assert self._width
        return self._width[0]

    def keys(self) -> list[str]:
        """All keys, in order. A pipe is copied to a temporary file."""
        return list(self._places)

    def select(self, keys: Collection[str], what: str = "key") -> Iterator[tuple[str, np.ndarray]]:
        """The entries with these keys, in any order. A pipe is read through, not copied."""
        if self._stream is None or "_places" in self.__dict__:
            self.require(keys, what)
            yield from ((key, self[key]) for key in keys)
            return
        missing, example = dict.fromkeys(keys), None
        for key, array in self:
            example = example or key
            if key in missing:
                del missing[key]
                yield key, array
        if missing:
            raise InputError(f"{self.name}: no entry for the {what} {some(missing)}; it has {example!r}")

    def count(self) -> int | None:
        """The number of entries, where it is known without reading them."""
        return len(self._places) if "_places" in self.__dict__ else None

    def shape(self, key: str) -> tuple[int, ...]:
        """An entry's shape, for which an archive's values are not read."""
        return self._fetch(key, skip=True).shape

    def require(self, keys: Iterable[str], what: str = "key") -> None:
        """Refuse a table that lacks any of the keys; the message calls a key `what`."""
        if missing := [key for key in keys if key not in self._places]:
            raise InputError(f"{self.name}: no entry for the {what} {some(missing)}; it has {some(self._places, 2)}")
