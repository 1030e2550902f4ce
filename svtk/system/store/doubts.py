"""Whether audio belongs under the name that it is given. Without this check, one slip lets Bo pass as Al for good."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from svtk.errors import some
from svtk.system import weighing
from svtk.system.protocols import revealing
from svtk.system.recordings import Recording
from svtk.system.store.database import Tables
from svtk.system.store.identification import CLOSEST, Roster, allowance
from svtk.system.system import System
from svtk.system.verdict import SAME

RIVALS = 20  # speakers in each band whom the whole system compares with a new recording
STAKE = 1.0  # the furthest from 0 that the ratio may lie which a speaker's new audio must reach
ONE_PAIR = np.zeros(1, int), np.zeros(1, int)

Named = Sequence[tuple[str, Recording]]  # recordings, each after what messages call it


class Doubts(NamedTuple):
    """Sentences about new audio. `objections` are reasons to refuse it, and `notes` are weaker."""

    objections: list[str]
    notes: list[str]


def _decides(system: System) -> bool:
    return bool(system.calibrations) and not system.synthetic


def of_first_voice(system: System, recordings: Sequence[Recording]) -> np.ndarray:
    """The (K,) mask of a speaker's recordings that clearly have the voice of the first; all, if the system cannot say.

    That voice grows by each recording that reaches SAME against it. A model of all the recordings would not do, since
    an intruder's first would vouch for the next.
    """
    if len(recordings) < 2 or not _decides(system) or any(revealing(system.analysers)):
        return np.ones(len(recordings), bool)
    tests, known = system.tests(recordings), np.arange(len(recordings)) == 0
    while len(rest := np.flatnonzero(~known)):
        model = system.models([list(compress(recordings, known))])
        known[rest] = system.compare(model, tests, (np.zeros_like(rest), rest)).values >= SAME
        if not known[rest].any():
            break
    return known


def _unconfirmed(name: str, added: Named, sure: np.ndarray) -> Doubts:
    unsure = [file for file, _ in compress(added, ~sure)]
    note = f"the voice in {some(unsure)} is not clearly that of {name!r} as first enrolled"
    return Doubts([], [f"{note}; remove-recording undoes a mistake"] if unsure else [])


def own_voice(tables: Tables, system: System, name: str, stored: Sequence[Recording], added: Named) -> Doubts:
    """Whether the added recordings have the voice of the speaker whom `stored` enrols, or for a new one, the first's.

    Each must reach the ratio log(added seconds / enrolled seconds), within STAKE of 0, since the more of the model it
    would make up, the more a mistake costs. Among K recordings one is more often low by chance, so that falls by log K.
    """
    if not (added and _decides(system)):
        return Doubts([], [])
    new = [recording for _, recording in added]
    confirmed = of_first_voice(system, [*stored, *new])[len(stored) :]
    if (speaker := tables.find(name)) is None:
        return _unconfirmed(name, added, confirmed)
    model = tables.models([speaker], system.side_type)
    trials = model, system.tests(new), (np.zeros(len(new), int), np.arange(len(new)))
    # A pair that is unlike all that the system knows is no evidence for one speaker, but none for two either.
    ratios, sure = system.compare(*trials, guarded=False).values, system.compare(*trials).values >= SAME
    stake = math.log(sum(each.seconds for each in new) / model["seconds"].item())
    least = np.clip(stake, -STAKE, STAKE) - math.log(len(new))
    doubt = "may be someone other than the speaker who is enrolled"
    objections = [
        f"{file} {doubt} (log-likelihood ratio {ratio:.2f})"
        for (file, _), ratio in zip(added, ratios, strict=True)
        if ratio < least
    ]
    if not objections and any(each.weighed for each in new) and weighing.brings_another_voice(system, stored, new):
        objections.append(f"much of this audio {doubt}")
    return Doubts(objections, []) if objections else _unconfirmed(name, added, sure & confirmed)


def other_speakers(tables: Tables, system: System, name: str, added: Named, doubted: bool) -> Doubts:
    """Whether the added recordings are someone else's: held under another name, or nearer to another speaker.

    A speaker whom the ratio favours gets a note. It is an objection if the store would identify the recording as
    theirs, or if the audio is `doubted` already.
    """
    roster, speaker, found = Roster(tables, system), tables.find(name), Doubts([], [])
    own = None if speaker is None else tables.models([speaker], system.side_type)
    for file, recording in added if roster.ids.keys() - {name} else ():
        test = system.tests([recording])
        rivals = [each for each in roster.rank(test, RIVALS, guarded=False)[0] if each != name][:CLOSEST]
        if holders := [each for each in rivals if recording.digest in tables.digests(roster.ids[each])]:
            found.objections.append(f"{file} is already enrolled as {holders[0]!r}")
        elif _decides(system) and rivals:
            rival = tables.models([roster.ids[rivals[0]]], system.side_type)
            ratio = system.compare(rival, test, ONE_PAIR).values.item()
            if ratio < 0 or (own is not None and ratio <= system.compare(own, test, ONE_PAIR).values.item()):
                continue
            who = f"{rivals[0]!r}, who is already enrolled (log-likelihood ratio {ratio:.2f})"
            if doubted or ratio >= SAME + allowance(len(roster.ids)) + math.log(len(added)):
                found.objections.append(f"{file} sounds like {who}")
            else:
                found.notes.append(f"{file} sounds a little like {who}; check that they are two people")
    return Doubts(found.objections, found.notes[:CLOSEST])
