"""Moving a store's speakers to another copy of their system, from the summaries that the store keeps."""

from dataclasses import replace

from svtk.errors import InputError
from svtk.system.folder import encode_system
from svtk.system.protocols import revealing
from svtk.system.recordings import Recording
from svtk.system.store.database import Tables
from svtk.system.store.speakers import save_model
from svtk.system.system import System


def _identity(*parts: object) -> bytes:
    """The same bytes for equal parts."""
    return encode_system(parts)[0]  # type: ignore[arg-type]


def move_speakers(tables: Tables, old: System, new: System) -> None:
    """Make each speaker's model again with `new`, whose analysers must be among those of `old`."""
    ours, wanted = (list(map(_identity, system.analysers)) for system in (old, new))
    # The papers' systems keep no summaries, so their models must stay as they are.
    fixed = any(revealing(old.analysers))
    same_models = _identity(old.branches, old.cohorts, old.measures) == _identity(
        new.branches, new.cohorts, new.measures
    )
    if not (same_models if fixed else set(wanted) <= set(ours)):
        raise InputError(
            "expected a copy of the store's system from adapt-system or calibrate-system, found a system with other "
            "branches; for that, enrol the audio into a new store"
        )

    def reduced(recording: Recording) -> Recording:
        summaries = tuple(recording.summaries[ours.index(each)] for each in wanted)
        return replace(recording, summaries=summaries, pieces=tuple(map(reduced, recording.pieces)))

    for speaker, name, _ in [] if fixed else tables.sketches():
        recordings = list(map(reduced, tables.recordings(speaker)))
        for place, recording in enumerate(recordings if wanted != ours else ()):
            tables.rewrite(speaker, place, recording)
        save_model(tables, new, name, recordings, 0)
