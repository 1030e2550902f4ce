"""Changes to one speaker of a store, within a transaction: adding audio, merging, and removing recordings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from svtk.errors import InputError
from svtk.system import weighing
from svtk.system.protocols import revealing
from svtk.system.recordings import Recording
from svtk.system.store import doubts
from svtk.system.store.database import Tables
from svtk.system.store.identification import sketch
from svtk.system.store.privacy import restore_summaries, without_speech
from svtk.system.system import System
from svtk.system.verdict import Stretch, with_files


@dataclass(frozen=True)
class Speaker:
    """What a store holds of one person."""

    name: str  # as it was enrolled
    recordings: int  # how many recordings are enrolled
    speech_seconds: float  # the speech in the model, with each second counted by its weight
    other_voices: tuple[Stretch, ...] = ()  # the stretches that sound like someone else
    notes: tuple[str, ...] = field(default=(), compare=False)  # doubts about the audio that was just added or changed


@dataclass(frozen=True)
class StoredRecording:
    """One of a speaker's recordings."""

    number: int  # from 1, in the order of enrolment
    speech_seconds: float
    llr: float | None  # against the speaker's other recordings; None if the system cannot say, or there are none


def find(tables: Tables, name: str) -> int:
    """The id of a speaker who must exist."""
    if (speaker := tables.find(name)) is None:
        raise InputError(f"no speaker is named {name!r}; list-speakers shows the names")
    return speaker


def save_model(tables: Tables, system: System, name: str, every: Sequence[Recording], new: int) -> Speaker:
    """Make the speaker's model from `every` recording, and store it with the last `new` of those."""
    kept, others = weighing.weigh(system, every)
    model, added = system.models([kept]), without_speech(system.analysers, every[len(every) - new :])
    tables.save(name, added, model, sketch(system, model), others)
    return Speaker(name, len(every), round(model["seconds"].item(), 2), others)


def add(
    tables: Tables,
    system: System,
    name: str,
    given: doubts.Named,
    *,
    min_speech: float | None,
    weigh: bool,
    force: bool,
) -> Speaker:
    """Add recordings to a speaker, who may be new. See `Store.enroll`."""
    speaker = tables.find(name)
    stored = restore_summaries(system.analysers, tables.recordings(speaker), [each for _, each in given])
    places = {recording.digest: place for place, recording in enumerate(stored)}
    added, files = list[tuple[str, Recording]](), {}
    for file, recording in given:
        place = places.setdefault(recording.digest, len(places))
        files[place + 1] = file
        if place == len(stored) + len(added):
            added.append((file, recording))
        elif place < len(stored) and stored[place].weighed and not recording.weighed:
            stored[place] = recording
            tables.rewrite(speaker, place, recording)
    new = [recording for _, recording in added]
    system.require_speech(stored + new, min_speech)
    own = doubts.own_voice(tables, system, name, stored, added)
    others = doubts.other_speakers(tables, system, name, added, doubted=weigh and bool(own.objections))
    if not force and (refusals := others.objections or (own.objections if weigh else [])):
        reasons = "; ".join(refusals[:3])
        raise InputError(f"{reasons}. Nothing was added. Check the name, and if it is right, add --force")
    result = save_model(tables, system, name, stored + new, len(new))
    notes = *others.objections, *own.objections, *others.notes, *own.notes
    return replace(result, other_voices=with_files(result.other_voices, files), notes=notes)


def _whole(tables: Tables, system: System, name: str) -> list[Recording]:
    """The speaker's recordings, with all that a model is made from."""
    speaker = find(tables, name)
    if any(revealing(system.analysers)):
        raise InputError(
            "this system trains on the speech itself, which a store does not keep: use remove-speaker, and enrol the "
            "right recordings again"
        )
    return tables.recordings(speaker)


def merge(tables: Tables, system: System, old: str, name: str, force: bool) -> Speaker:
    """Move the recordings of `old` to the end of those of `name`, and delete `old`."""
    moved, stored = _whole(tables, system, old), _whole(tables, system, name)
    known = {each.digest for each in stored}
    added = [(f"recording {n} of {old}", each) for n, each in enumerate(moved, 1) if each.digest not in known]
    own, new = doubts.own_voice(tables, system, name, stored, added), [each for _, each in added]
    if own.objections and not force:
        reasons = "; ".join(own.objections[:3])
        raise InputError(f"{name!r}: {reasons}. Nothing was merged. If they are one person, add --force")
    tables.remove([find(tables, old)])
    result = save_model(tables, system, name, stored + new, len(new))
    return replace(result, notes=(*own.objections, *own.notes))


def remove_recordings(tables: Tables, system: System, name: str, numbers: Collection[int]) -> Speaker:
    """Enrol the speaker anew from their other recordings, so that nothing that was made from these remains."""
    stored, speaker = _whole(tables, system, name), find(tables, name)
    if absent := [number for number in numbers if number not in range(1, len(stored) + 1)]:
        raise InputError(
            f"{name!r} has recordings 1 to {len(stored)}, and no {absent[0]!r}; list-recordings shows them"
        )
    kept = [each for number, each in enumerate(stored, 1) if number not in numbers]
    if (seconds := sum(each.seconds for each in kept)) < system.min_speech:
        raise InputError(f"that would leave {name!r} with {seconds:.1f} s of speech; use remove-speaker")
    foreign = sum(each.end - each.start for each in tables.other_voices(speaker) if each.recording not in numbers)
    first_voice = {number for number, known in enumerate(doubts.of_first_voice(system, stored), 1) if known}
    changed = foreign > seconds / 2 or first_voice <= set(numbers)
    tables.remove([speaker])
    note = f"what remains was not clearly the speaker who was enrolled, and {name!r} now has that voice"
    return replace(save_model(tables, system, name, kept, len(kept)), notes=(note,) if changed else ())


def list_recordings(tables: Tables, system: System, name: str) -> list[StoredRecording]:
    """Each recording with its ratio against a model of the others, which is low for one that was misfiled."""
    stored, listed = tables.recordings(find(tables, name)), []
    judged = len(stored) > 1 and system.calibrations and not any(revealing(system.analysers))
    for place, recording in enumerate(stored):
        ratio = None
        if judged:
            sides = system.models([stored[:place] + stored[place + 1 :]]), system.tests([recording])
            ratio = system.compare(*sides, doubts.ONE_PAIR).values.item()
        listed.append(StoredRecording(place + 1, round(recording.seconds, 2), ratio))
    return listed
