"""A store of enrolled speakers."""

import os
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svtk.errors import InputError, located
from svtk.metrics.detection import Costs
from svtk.system import weighing
from svtk.system.folder import decode_system, encode_system, load_system
from svtk.system.recordings import Recording
from svtk.system.sources import AudioLike, load_all
from svtk.system.store.database import Tables, create_file, open_tables
from svtk.system.store.identification import Identification, allowance, decide, shortlist, sketch, sketch_type
from svtk.system.store.moving import move_speakers
from svtk.system.store.privacy import restore_summaries, without_speech
from svtk.system.system import NamedSide, System
from svtk.system.verdict import Stretch, Verdict, threshold_for, with_files

_AT_ONCE = 64  # whole models in memory


@dataclass(frozen=True)
class Speaker:
    """What a store holds of one person."""

    name: str
    recordings: int
    speech_seconds: float  # in the model, each counted by its weight
    other_voices: tuple[Stretch, ...] = ()


def _normal(name: str) -> str:
    """One spelling for an accented letter, however the keyboard or the file system composed it."""
    if not isinstance(name, str) or not name.strip() or any("\ud800" <= letter <= "\udfff" for letter in name):
        raise InputError(f"expected a speaker's name as UTF-8 text, found {name!r}")
    return unicodedata.normalize("NFC", name)


def _find(tables: Tables, name: str) -> int:
    if (speaker := tables.find(_normal(name))) is None:
        raise InputError(f"no speaker is named {name!r}")
    return speaker


def _enrolment(tables: Tables, system: System, name: str) -> NamedSide:
    speaker = _find(tables, name)
    names = {digest: f"recording {number} of {name}" for number, digest in enumerate(tables.digests(speaker), 1)}
    return NamedSide(tables.models([speaker], system.side_type), names, tables.other_voices(speaker))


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
    ) -> Speaker:
        """Add a speaker, or more audio of one. The same audio counts once. After an error nothing has been added.

        All of the speaker's audio is weighed again. Audio that was ever enrolled without `weigh` counts in full.
        """
        name, recordings, files = _normal(name), [], []
        system = self.system if self._exists() else self._system_for_new_store()
        for source, sound in load_all(audio, rate, system.highest_rate):
            with located(source):
                recordings.append(system.analyse(sound, weigh))
            files.append(source)
        if not recordings:
            raise InputError(f"expected audio of {name!r}, found none")
        if not self._exists():
            with located(repr(name)):
                system.require_speech(list({each.digest: each for each in recordings}.values()), min_speech)
            create_file(self.path)
        with located(self._name), open_tables(self.path, write=True) as tables:
            if not tables.exist():
                manifest, arrays = encode_system(system)
                tables.create(manifest, _layout(system), arrays)
            with located(repr(name)):
                return _add(tables, self._system_of(tables), name, recordings, files, min_speech)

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
        chances to resemble someone. `threshold` replaces that sum.
        """
        system, least = self.system, threshold_for(costs, threshold)
        tested = (named := system.test_side(test, rate, min_speech)).record
        with self._tables() as tables:
            self._system_of(tables)
            if not (rows := tables.sketches()):
                seconds = round(tested["seconds"].item(), 2)
                return Identification(decision="stranger", test_speech_seconds=seconds, notes=("nobody is enrolled",))
            ids, names, sketches = zip(*rows, strict=True)
            chosen, parts = shortlist(system, np.frombuffer(b"".join(sketches), sketch_type(system)), tested), []
            for part in np.split(chosen, range(_AT_ONCE, len(chosen), _AT_ONCE)):
                models = tables.models([ids[row] for row in part], system.side_type)
                parts.append(system.compare(models, tested, (np.arange(len(part)), np.zeros_like(part))).values)
            order = np.argsort(-(ratios := np.concatenate(parts)), kind="stable")
            best = _enrolment(tables, system, names[chosen[order[0]]])
        # Scored again alone, since a matrix product rounds otherwise than verify's.
        verdict = system.verdict(best, named, least + (allowance(len(rows)) if threshold is None else 0))
        return decide(verdict, [names[row] for row in chosen[order]], ratios[order])

    def speakers(self) -> list[Speaker]:
        """Everyone who is enrolled, in the order of their names."""
        with self._tables() as tables:
            return [Speaker(*row) for row in tables.speakers()]

    def remove(self, *names: str) -> None:
        """Delete these speakers, and overwrite all that the file held of them. With an unknown name, none is."""
        with self._tables(write=True) as tables:
            tables.remove([_find(tables, name) for name in names])

    def enrolment(self, name: str) -> NamedSide:
        """The speaker's model, for `System.verdict`."""
        with self._tables() as tables:
            return _enrolment(tables, self._system_of(tables), name)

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
                raise InputError("its speakers are enrolled with another system; name none to use the store's own")
            if layout != _layout(self._system):
                raise InputError("its models have a layout that this svtk does not know")
            self._accepted = found
            return self._system


def _add(
    tables: Tables,
    system: System,
    name: str,
    recordings: Sequence[Recording],
    files: Sequence[str],
    min_speech: float | None,
) -> Speaker:
    speaker = tables.find(name)
    stored = restore_summaries(system.analysers, tables.recordings(speaker), recordings)
    places = {recording.digest: place for place, recording in enumerate(stored)}
    every, names, changed = list(stored), {}, False
    for recording, file in zip(recordings, files, strict=True):
        place = places.setdefault(recording.digest, len(every))
        names[place + 1] = file
        if place == len(every):
            every.append(recording)
        elif every[place].weighed and not recording.weighed:
            every[place], changed = recording, True
            tables.rewrite(speaker, place, recording)
    system.require_speech(every, min_speech)
    added = every[len(stored) :]
    if stored and any(each.weighed for each in added) and weighing.brings_another_voice(system, stored, added):
        raise InputError(
            "this audio sounds like someone other than the speaker who is enrolled, so nothing was added. If it is "
            "the same person, enrol it with --no-weigh; to start again, use remove-speaker"
        )
    kept, others = weighing.weigh(system, every)
    model = system.models([kept])
    if added or changed:
        tables.save(name, without_speech(system.analysers, added), model, sketch(system, model), others)
    return Speaker(name, len(every), round(model["seconds"].item(), 2), with_files(others, names))
