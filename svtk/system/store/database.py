"""The SQLite file of a speaker store: its tables, its transactions, and leaving nothing behind."""

import io
import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from svtk.errors import InputError
from svtk.system.recordings import Recording
from svtk.system.verdict import Stretch

APPLICATION = int.from_bytes(b"svtk")
VERSION = 2
PATIENCE = 120  # seconds to wait for other writers
_PAGE = 4096

# secure_delete zeroes what is deleted, but not the old copy of a row that once moved to another page. Only a row's
# first page ever moves, so `padding` fills it in the two large tables, and `_erase_old_rows` writes the small one anew.
_TABLES = f"""
    CREATE TABLE system (manifest BLOB, layout TEXT, arrays BLOB);
    CREATE TABLE speakers (
        id INTEGER PRIMARY KEY, name TEXT UNIQUE, recordings INTEGER, seconds REAL, sketch BLOB, other_voices TEXT
    );
    CREATE TABLE models (speaker INTEGER PRIMARY KEY, padding BLOB, model BLOB);
    CREATE TABLE recordings (id INTEGER PRIMARY KEY, speaker INTEGER, padding BLOB, recording BLOB);
    CREATE INDEX recordings_by_speaker ON recordings (speaker);
    PRAGMA application_id = {APPLICATION};
    PRAGMA user_version = {VERSION}
"""
# Closing a file drops all of the process's locks on it, so no thread may write to a new file until it is closed.
_creating = threading.Lock()


def _pack(recording: Recording) -> bytes:
    fields = dict(vars(recording))
    for number, piece in enumerate(fields.pop("pieces")):
        fields[f"piece_{number}"] = np.frombuffer(_pack(piece), np.uint8)
    np.savez(file := io.BytesIO(), *fields.pop("summaries"), **fields)
    return file.getvalue()


def _unpack(content: bytes) -> Recording:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        fields = {name: value if value.ndim else value.item() for name, value in archive.items()}
    summaries = tuple(fields.pop(name) for name in list(fields) if name.startswith("arr_"))
    pieces = tuple(_unpack(fields.pop(name).tobytes()) for name in list(fields) if name.startswith("piece_"))
    return Recording(summaries=summaries, pieces=pieces, **fields)


def _stretches(text: str) -> tuple[Stretch, ...]:
    return tuple(Stretch(*each) for each in json.loads(text))


class Tables:
    """The store's content within one transaction. A speaker's `id` means nothing outside it."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self._run, self._path = connection, connection.execute, path

    def exist(self) -> bool:
        """False for an empty file, as a killed first enrolment leaves. Any other file must be a store."""
        application, version = self._run("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        if application == APPLICATION and version != VERSION:
            raise InputError(f"expected a store of version {VERSION}, found {version}; a newer svtk may read it")
        if application != APPLICATION and self._path.stat().st_size:
            raise InputError("expected a speaker store, found another kind of file")
        return application == APPLICATION

    def create(self, manifest: bytes, layout: str, arrays: bytes) -> None:
        """Make the tables, with a system's two files and the layout of its models."""
        for statement in _TABLES.split(";"):
            self._run(statement)
        self._run("INSERT INTO system VALUES (?, ?, ?)", (manifest, layout, arrays))

    def replace_system(self, manifest: bytes, layout: str, arrays: bytes) -> None:
        """Put another system in the place of the store's."""
        self._run("UPDATE system SET manifest = ?, layout = ?, arrays = ?", (manifest, layout, arrays))

    def manifest(self) -> tuple[bytes, str]:
        """The system's manifest, and the layout of its models."""
        return self._run("SELECT manifest, layout FROM system").fetchone()

    def arrays(self) -> bytes:
        """The system's file of arrays."""
        return self._run("SELECT arrays FROM system").fetchone()[0]

    def speakers(self) -> list[tuple[str, int, float, tuple[Stretch, ...]]]:
        """Each speaker's name, number of recordings, seconds of speech and other voices, by name."""
        rows = self._run("SELECT name, recordings, seconds, other_voices FROM speakers ORDER BY name")
        return [(name, count, seconds, _stretches(others)) for name, count, seconds, others in rows]

    def other_voices(self, speaker: int) -> tuple[Stretch, ...]:
        """The stretches of a speaker's recordings that sound like someone else."""
        (text,) = self._run("SELECT other_voices FROM speakers WHERE id = ?", (speaker,)).fetchone()
        return _stretches(text)

    def find(self, name: str) -> int | None:
        """The speaker's id."""
        return next((row[0] for row in self._run("SELECT id FROM speakers WHERE name = ?", (name,))), None)

    def sketches(self) -> list[tuple[int, str, bytes]]:
        """Each speaker's id, name and the small part of their model."""
        return self._run("SELECT id, name, sketch FROM speakers").fetchall()

    def models(self, speakers: Sequence[int], side_type: np.dtype) -> np.ndarray:
        """(K,) whole models."""
        content = bytearray()
        for speaker in speakers:
            content += self._run("SELECT model FROM models WHERE speaker = ?", (speaker,)).fetchone()[0]
        return np.frombuffer(content, side_type)

    def _packed(self, speaker: int | None) -> list[bytes]:
        rows = self._run("SELECT recording FROM recordings WHERE speaker = ? ORDER BY id", (speaker,))
        return [content for (content,) in rows]

    def recordings(self, speaker: int | None) -> list[Recording]:
        """In the order of their enrolment."""
        return list(map(_unpack, self._packed(speaker)))

    def digests(self, speaker: int) -> list[str]:
        """Those of `recordings`, without unpacking the rest."""
        return [np.load(io.BytesIO(content), allow_pickle=False)["digest"].item() for content in self._packed(speaker)]

    def save(
        self,
        name: str,
        added: Sequence[Recording],
        model: np.ndarray,
        sketch: np.ndarray,
        other_voices: Sequence[Stretch] = (),
    ) -> None:
        """Add recordings to a speaker, who may be new, and replace their (1,) model, its sketch and other voices."""
        self._run("INSERT OR IGNORE INTO speakers (name, recordings) VALUES (?, 0)", (name,))
        speaker, padding = self.find(name), bytes(_PAGE)
        others = json.dumps([(each.recording, each.start, each.end, each.weight) for each in other_voices])
        self._run(
            "UPDATE speakers SET recordings = recordings + ?, seconds = ?, sketch = ?, other_voices = ? WHERE id = ?",
            (len(added), round(model["seconds"].item(), 2), sketch.tobytes(), others, speaker),
        )
        self._run("INSERT OR REPLACE INTO models VALUES (?, ?, ?)", (speaker, padding, model.tobytes()))
        for recording in added:
            self._run("INSERT INTO recordings VALUES (NULL, ?, ?, ?)", (speaker, padding, _pack(recording)))

    def rewrite(self, speaker: int | None, place: int, recording: Recording) -> None:
        """Replace the speaker's recording at this place among `recordings`."""
        chosen = "SELECT id FROM recordings WHERE speaker = ? ORDER BY id LIMIT 1 OFFSET ?"
        self._run(f"UPDATE recordings SET recording = ? WHERE id = ({chosen})", (_pack(recording), speaker, place))

    def remove(self, speakers: Sequence[int]) -> None:
        """Delete these speakers, and every trace of them in the file."""
        for table in ("models", "recordings"):
            self._connection.executemany(f"DELETE FROM {table} WHERE speaker = ?", zip(speakers))
        self._connection.executemany("DELETE FROM speakers WHERE id = ?", zip(speakers))
        self._erase_old_rows()

    def rename(self, speaker: int, name: str) -> None:
        """Give a speaker a name that is not in use, and leave no trace of the old one."""
        self._run("UPDATE speakers SET name = ? WHERE id = ?", (name, speaker))
        self._erase_old_rows()

    def _erase_old_rows(self) -> None:
        kept = self._run("SELECT * FROM speakers").fetchall()
        self._run("DELETE FROM speakers")
        self._connection.executemany("INSERT INTO speakers VALUES (?, ?, ?, ?, ?, ?)", kept)


def _drop_stale_journal(db: sqlite3.Connection, path: Path) -> None:
    """A writer that was killed before it touched the store leaves a journal that SQLite ignores, with old pages in it.

    SQLite deletes it on leaving the mode PERSIST, under its own locks, so a live writer's journal is safe.
    """
    if Path(f"{path}-journal").exists():
        for mode in ("PERSIST", "DELETE"):
            db.execute(f"PRAGMA journal_mode = {mode}")


def create_file(path: Path) -> None:
    """Make an empty file if there is none. It is its owner's alone, and SQLite gives its journal the same mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _creating, suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    if path.is_file() and not path.stat().st_size:  # such as `touch` leaves
        path.chmod(0o600)


@contextmanager
def open_tables(path: Path, write: bool = False) -> Iterator[Tables]:
    """One transaction on an existing file. Each has its own connection, so threads and processes are alike."""
    if not path.is_file():
        raise InputError(f"expected a speaker store, found {'a folder or device' if path.exists() else 'no such file'}")
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", PATIENCE, isolation_level=None, uri=True)) as db:
            # The journal stays SQLite's default, which is deleted at each commit: a write-ahead log keeps old pages.
            for setting in ("secure_delete = ON", "temp_store = MEMORY", f"page_size = {_PAGE}"):
                db.execute(f"PRAGMA {setting}")
            _drop_stale_journal(db, path)
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Tables(db, path)
            db.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        foreign = getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB"
        raise InputError("expected a speaker store, found another kind of file" if foreign else str(error)) from None
