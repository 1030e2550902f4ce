"""Reading Kaldi tables, in order or by key."""

import logging
import os
import re
import tempfile
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np

from svtk.errors import InputError, located, some
from svtk.io.files import is_command, is_stream, note_input, open_input, permit_command
from svtk.io.provenance import Record, require_same
from svtk.io.tables import stamps
from svtk.io.tables.objects import encode_array, read_array
from svtk.io.tables.places import Place, note_archives, parse_place
from svtk.io.tables.specifiers import parse_specifier
from svtk.io.text import read_map

MAX_KEY_BYTES = 4096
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


def _read_key(file: IO[bytes]) -> tuple[bytes, str | None]:
    """The whitespace before the next key, and the key; None at the end."""
    whitespace, key = bytearray(), bytearray()
    while (byte := file.read(1)).isspace():
        whitespace += byte
    while byte > b" " and len(key) < MAX_KEY_BYTES:
        key += byte
        byte = file.read(1)
    if not key and not byte:
        return bytes(whitespace), None
    try:
        if byte not in (b" ", b"\t"):
            raise ValueError
        return bytes(whitespace), key.decode("utf-8-sig")
    except ValueError:
        raise InputError(
            f"truncated or not a Kaldi archive: expected a key, found {bytes(key + byte)[:20]!r}"
        ) from None


def _check_renaming_index(index: str, archive: str) -> None:
    """An index that renames entries on purpose was written after them."""
    if os.path.isfile(index) and os.stat(archive).st_mtime_ns > os.stat(index).st_mtime_ns:
        doubt = f"{archive} is newer, and has other keys; if the index renames them on purpose, touch {index}"
        # Kaldi's scripts often rename entries, and their folders are often copied without their times.
        if stamps.read_sidecar(archive):
            raise InputError(f"the index is out of date: {doubt}")
        log.warning("%s may be out of date: %s", index, doubt)


class Table:
    """A table of finite float arrays. Iterate over it for (key, array), or index it by key.

    Iteration streams. Indexing a pipe first copies it to a temporary file. Unless `ragged`, all entries must have
    the same last dimension.
    """

    def __init__(self, specifier: str, ragged: bool = False, matrices: bool = False) -> None:
        self.name = specifier
        self.record = Record()
        self._specifier = parse_specifier(specifier)
        self._ragged = ragged
        self._matrices = matrices
        self._width: tuple[int, str] | None = None  # and what set it
        self._origin: _Origin | None = None
        self._archive_keys: dict[str, dict[str, Place]] = {}
        self._renamed: set[str] = set()  # archives whose entries have other keys in the index
        self._open: tuple[str, IO[bytes]] | None = None
        self._stream: Iterator[tuple[str, int, np.ndarray]] | None = None
        if self._specifier.ark and is_stream(self._specifier.ark):
            for index in filter(os.path.isfile, re.findall(r"""\bscp[,a-z]*:([^\s'"|]+)""", self._specifier.ark)):
                with suppress(InputError):  # the command will say what is wrong with it
                    note_archives(read_map(index).values())
            self._stream = self._walk(self._specifier.ark)
            next(self._stream, None)
        else:
            paths = [self._specifier.ark] if self._specifier.ark else (p.path for p in self._places.values())
            for path in dict.fromkeys(paths):
                self._read_record(path)

    def __del__(self) -> None:
        if opened := getattr(self, "_open", None):
            opened[1].close()

    def _adopt(self, name: str, record: Record | None) -> None:
        """Every part of a table must have come from the same settings."""
        if record and self._origin:
            require_same(self._origin, _Origin(name, record))
        elif record:
            self._origin, self.record = _Origin(name, record), record

    def _read_record(self, path: str) -> None:
        if is_command(path):
            with located(self.name):
                return permit_command(path)
        try:
            self._adopt(path, stamps.read_sidecar(path))
            with open(note_input(path), "rb") as file:
                if file.peek(1)[:1] == stamps.END[:1]:  # a pipe that was redirected to a file
                    with located(path):
                        self._adopt(path, stamps.read_spelt(_read_key(file)[0])[0])
        except OSError:
            if not (self._specifier.permissive and self._specifier.scp):
                raise

    def _walk(self, source: str, skip: bool = False) -> Generator[tuple[str, int, np.ndarray], None, None]:
        """An archive's (key, offset, array), after one dummy item that marks the record as read."""
        seen: set[str] = set()
        unfinished = False
        with open_input(source) as file, located(self.name):
            seekable = file.seekable()
            while True:
                whitespace, key = _read_key(file)
                for record in stamps.read_spelt(whitespace):
                    if record and unfinished:
                        raise InputError("truncated: a stream starts before the one before it has ended")
                    unfinished = record is not None
                    self._adopt("a later part of it" if seen else self.name, record)
                if not seen:
                    yield "", 0, np.empty(0)
                if key is None:
                    break
                if key in seen:
                    raise InputError(f"duplicate key {key!r}")
                seen.add(key)
                offset = file.tell() if seekable else 0
                with located(f"key {key!r}"):
                    array = read_array(file, skip)
                yield key, offset, array
        if unfinished:
            raise InputError(
                f"{self.name}: truncated after {len(seen)} entries: the stage that wrote it did not finish"
            )
        if not seen:
            raise InputError(f"{self.name}: expected at least one entry, found none")

    def _entries(self, skip: bool = False) -> Iterator[tuple[str, int, np.ndarray]]:
        assert self._specifier.ark
        if self._stream is None:
            entries = self._walk(self._specifier.ark, skip)
            next(entries)
        try:
            yield from self._stream or entries
        except InputError as error:
            if not self._specifier.permissive:
                raise
            log.warning("skipped the rest of the archive, as option p asks: %s", error)

    @cached_property
    def _places(self) -> dict[str, Place]:
        if self._specifier.scp:
            places = {key: parse_place(value) for key, value in read_map(self._specifier.scp).items()}
            if not places:
                raise InputError(f"{self.name}: expected at least one entry, found none")
            return places
        if self._stream is None:
            return {key: Place(self._specifier.ark or "", offset) for key, offset, _ in self._entries(skip=True)}
        spool = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the table)
        places = {}
        for key, _, array in self._entries():
            places[key] = Place("", spool.tell())
            spool.write(encode_array(array))
        self._open = "", spool
        return places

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

    def _fetch(self, key: str, skip: bool = False) -> np.ndarray:
        self.require([key])
        place = self._places[key]
        with located(f"{self.name}: key {key!r}"):
            if is_command(place.path):
                with open_input(place.path) as pipe:
                    array = read_array(pipe)
            else:
                if not self._open or self._open[0] != place.path:
                    previous, self._open = self._open, (place.path, open(place.path, "rb"))  # noqa: SIM115
                    if previous:
                        previous[1].close()
                file = self._open[1]
                if self._specifier.scp and place.offset:
                    self._refuse_stale_index(self._specifier.scp, file, key, place.offset)
                file.seek(place.offset or 0)
                array = read_array(file, skip)
            return array if place.ranges is None else _cut(array, place.ranges)

    def _refuse_stale_index(self, index: str, file: IO[bytes], key: str, offset: int) -> None:
        """An index may rename entries, so another key at the offset does not prove that the archive was rewritten."""
        label, (path, _, ranges) = key.encode() + b" ", self._places[key]
        file.seek(max(offset - len(label), 0))
        if file.read(len(label)) == label:
            return
        if path not in self._renamed:
            _check_renaming_index(index, path)
            self._renamed.add(path)
        if ranges is not None:  # a part of an entry has a key of its own
            return
        if path not in self._archive_keys:
            self._archive_keys[path] = {}
            with suppress(InputError):  # the file need not be an archive
                self._archive_keys[path] = Table(f"ark:{path}")._places
        if key in self._archive_keys[path] and self._archive_keys[path][key].offset != offset:
            raise InputError(f"the index is out of date: {path} has this key at another offset than {offset}")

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

    def expect_columns(self, width: int, source: str) -> None:
        self._width = width, source

    @property
    def columns(self) -> int:
        """The last dimension of the entries, once one has been read."""
        assert self._width
        return self._width[0]

    def keys(self) -> list[str]:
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
        return self._fetch(key, skip=True).shape

    def require(self, keys: Iterable[str], what: str = "key") -> None:
        if missing := [key for key in keys if key not in self._places]:
            raise InputError(f"{self.name}: no entry for the {what} {some(missing)}; it has {some(self._places, 2)}")
