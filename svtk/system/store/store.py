"""A store of enrolled speakers."""

import os
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from svtk.errors import InputError, located
from svtk.metrics.detection import Costs
from svtk.system.folder import decode_system, encode_system, load_system, manifest_digest
from svtk.system.sources import AudioLike, load_all
from svtk.system.store import speakers as changes
from svtk.system.store.database import VERSION, Tables, create_file, open_tables
from svtk.system.store.identification import Identification, Roster, allowance, decide, of_any_voice, sketch_type
from svtk.system.store.moving import move_speakers
from svtk.system.store.speakers import Speaker, StoredRecording
from svtk.system.system import NamedSide, System
from svtk.system.verdict import Verdict, threshold_for
from svtk.system.weighing import main_stretches


def _normal(name: str) -> str:
    """One spelling for an accented letter, however the keyboard or the file system composed it."""
    if not isinstance(name, str) or not name.strip() or any("\ud800" <= letter <= "\udfff" for letter in name):
        raise InputError(f"expected a speaker's name as UTF-8 text, found {name!r}")
    return unicodedata.normalize("NFC", name)


def _enrolment(tables: Tables, system: System, name: str) -> NamedSide:
    speaker = changes.find(tables, _normal(name))
    recordings, others = tables.recordings(speaker), tables.other_voices(speaker)
    names = {each.digest: f"recording {number} of {name}" for number, each in enumerate(recordings, 1)}
    return NamedSide(tables.models([speaker], system.side_type), names, others, main_stretches(recordings, others))


def _layout(system: System) -> str:
    kinds = system.side_type, sketch_type(system)
    return "; ".join(" ".join(f"{name}{list(kind[name].shape)}" for name in kind.names or ()) for kind in kinds)


def _holds(tables: Tables, system: System) -> bool:
    """Whether this is the store's system, which an older svtk may have written with fewer fields."""
    stored, ours = tables.manifest()[0], encode_system(system)[0]
    return ours == stored or ours == encode_system(decode_system(stored, tables.arrays()))[0]


class Store:
    """Enrolled speakers in one SQLite file, which holds its own copy of their system and no audio.

    The first `enroll` creates the file, for `system` (a System or its folder) or else the bundled one. An existing
    store uses its own, and refuses any other. Each call is one transaction, so there is nothing to close, and threads
    and processes may share a store. Audio and the keywords are as for `System.verify`.
    """

    def __init__(self, path: str | os.PathLike, system: System | str | os.PathLike | None = None) -> None:
        self.path, self._name = Path(path).resolve(), os.fspath(path)
        self._system = system if system is None or isinstance(system, System) else load_system(system)
        self._accepted: tuple[bytes, str] | None = None  # the file's manifest, once it is known to be our system's
        self._lock = threading.Lock()
        if self._system and self._exists():
            self.system  # noqa: B018 (another system is refused at once)

    def enroll(
        self,
        name: str,
        audio: AudioLike | Iterable[AudioLike],
        *,
        rate: int | None = None,
        min_speech: float | None = None,
        weigh: bool = True,
        force: bool = False,
    ) -> Speaker:
        """Add a speaker, or more audio of one. The same audio counts once. After an error nothing has been added.

        All of the speaker's audio is weighed again. Audio that was ever enrolled without `weigh` counts in full.

        Audio is refused if it is enrolled under another name, or sounds like another enrolled speaker, or with `weigh`
        does not sound like this one. `force` adds it all the same. Doubts that do not refuse it are in the `notes`.
        """
        name, given = _normal(name), []
        system = self.system if self._exists() else self._system_for_new_store()
        for source, sound in load_all(audio, rate, system.highest_rate):
            with located(source):
                given.append((source, system.analyse(sound, weigh)))
        if not given:
            raise InputError(f"expected audio of {name!r}, found none")
        if not self._exists():
            with located(repr(name)):
                system.require_speech(list({each.digest: each for _, each in given}.values()), min_speech)
            create_file(self.path)
        with located(self._name), open_tables(self.path, write=True) as tables:
            if not tables.exist():
                manifest, arrays = encode_system(system)
                tables.create(manifest, _layout(system), arrays)
            with located(repr(name)):
                system = self._system_of(tables)
                return changes.add(tables, system, name, given, min_speech=min_speech, weigh=weigh, force=force)

    def verify(
        self,
        name: str,
        test: AudioLike,
        *,
        rate: int | None = None,
        costs: str | Costs = "sre08",
        threshold: float | None = None,
        min_speech: float | None = None,
    ) -> Verdict:
        """Decide whether `test` is this speaker. It equals `System.verify` on their audio."""
        known, system = self.enrolment(name), self.system
        return system.verdict(known, system.test_side(test, rate, min_speech), threshold_for(costs, threshold))

    def identify(
        self,
        test: AudioLike,
        *,
        rate: int | None = None,
        costs: str | Costs = "sre08",
        threshold: float | None = None,
        min_speech: float | None = None,
    ) -> Identification:
        """Name the enrolled speaker of `test`, or nobody.

        With N > 5 speakers the best ratio must reach the threshold of `costs` plus log(N / 5), since a stranger has N
        chances to resemble someone. `threshold` replaces that sum. If the test holds several voices, the speaker is the
        best match of any, and `voices` has the result of each.
        """
        threshold_for(costs, threshold)
        return self.identify_side(self.system.test_side(test, rate, min_speech), costs, threshold)

    def identify_side(
        self, test: NamedSide, costs: str | Costs = "sre08", threshold: float | None = None
    ) -> Identification:
        """`identify`, for a test that the store's system has analysed."""
        least, found = threshold_for(costs, threshold), []
        with self._tables() as tables:
            if not (roster := Roster(tables, system := self._system_of(tables))).ids:
                seconds = round(test.record["seconds"].sum().item(), 2)
                return Identification(decision="stranger", test_speech_seconds=seconds, notes=("nobody is enrolled",))
            least += allowance(len(roster.ids)) if threshold is None else 0
            for voice, spans in enumerate(test.spans):
                names, ratios = roster.rank(test.record[voice : voice + 1])
                # Scored again alone, since a matrix product rounds otherwise than verify's.
                verdict = system.verdict(_enrolment(tables, system, names[0]), test, least, voice)
                found.append((decide(verdict, names, ratios - np.log(len(test.spans))), spans))
        return of_any_voice(found)

    def speakers(self) -> list[Speaker]:
        """Everyone who is enrolled, in the order of their names."""
        with self._tables() as tables:
            return [Speaker(*row) for row in tables.speakers()]

    def remove(self, *names: str) -> None:
        """Delete these speakers, and overwrite all that the file held of them. With an unknown name, none is."""
        with self._tables(write=True) as tables:
            tables.remove([changes.find(tables, _normal(name)) for name in names])

    def rename(self, old: str, new: str, *, merge: bool = False, force: bool = False) -> Speaker:
        """Give a speaker another name, and overwrite the old one.

        If that name is in use, `merge` joins the two, as if the audio of `old` had been enrolled under `new`. Voices
        that seem to differ are merged only with `force`.
        """
        old, new = _normal(old), _normal(new)
        with self._tables(write=True) as tables:
            speaker = changes.find(tables, old)
            if merge and old != new:
                return changes.merge(tables, self._system_of(tables), old, new, force)
            if tables.find(new) not in (None, speaker):
                raise InputError(f"{new!r} is already enrolled; if {old!r} is the same person, add --merge")
            tables.rename(speaker, new)
            return next(Speaker(*row) for row in tables.speakers() if row[0] == new)

    def recordings(self, name: str) -> list[StoredRecording]:
        """A speaker's recordings, each with its `number`, `speech_seconds` and `llr` against the others."""
        with self._tables() as tables:
            return changes.list_recordings(tables, self._system_of(tables), _normal(name))

    def remove_recording(self, name: str, *numbers: int) -> Speaker:
        """Delete some of a speaker's recordings, and overwrite all that came from them. Later ones are renumbered."""
        with self._tables(write=True) as tables:
            return changes.remove_recordings(tables, self._system_of(tables), _normal(name), numbers)

    def describe(self) -> dict[str, Any]:
        """How much the store holds, and what its system is made of."""
        speakers = self.speakers()
        return {
            "kind": "speaker store",
            "format_version": VERSION,
            "speakers": len(speakers),
            "recordings": sum(each.recordings for each in speakers),
            "speech_seconds": round(sum(each.speech_seconds for each in speakers), 2),
        } | {key: value for key, value in self.system.describe().items() if key != "kind"}

    def enrolment(self, name: str) -> NamedSide:
        """The speaker's model, for `System.verdict`."""
        with self._tables() as tables:
            return _enrolment(tables, self._system_of(tables), name)

    def system_digest(self) -> str:
        """What names the store's system in the record of a comparison."""
        with self._tables() as tables:
            return manifest_digest(tables.manifest()[0])

    def update_system(self, system: System | str | os.PathLike) -> None:
        """Move the speakers to an adapted or recalibrated copy of the store's system. That needs no audio."""
        new = system if isinstance(system, System) else load_system(system)
        with self._tables(write=True) as tables:
            move_speakers(tables, self._system_of(tables), new)
            manifest, arrays = encode_system(new)
            tables.replace_system(manifest, _layout(new), arrays)
        with self._lock:
            self._system = new

    @property
    def system(self) -> System:
        """The system that the speakers are enrolled with."""
        with self._tables() as tables:
            return self._system_of(tables)

    def _exists(self) -> bool:
        if not self.path.exists():
            return False
        with located(self._name), open_tables(self.path) as tables:
            return tables.exist()

    @contextmanager
    def _tables(self, write: bool = False) -> Iterator[Tables]:
        with located(self._name), open_tables(self.path, write) as tables:
            if not tables.exist():
                raise InputError("expected a speaker store, found an empty file")
            yield tables

    def _system_for_new_store(self) -> System:
        with self._lock:
            self._system = self._system or load_system()
            return self._system

    def _system_of(self, tables: Tables) -> System:
        """Checked in each transaction, since another process may have created or replaced the file."""
        manifest, layout = found = tables.manifest()
        with self._lock:
            if self._system is None:
                self._system = decode_system(manifest, tables.arrays())
            elif found != self._accepted and not _holds(tables, self._system):
                raise InputError(
                    "its speakers are enrolled with another system; name none to use the store's own, or move them "
                    "with update-store"
                )
            if layout != _layout(self._system):
                raise InputError("its models have a layout that this svtk does not know")
            self._accepted = found
            return self._system
