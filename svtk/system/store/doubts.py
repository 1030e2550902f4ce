"""Whether audio belongs under the name that it is given. Without this check, one slip lets Bo pass as Al for good."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from svtk.errors import some
from svtk.system import weighing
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


def own_voice(tables: Tables, system: System, name: str, stored: Sequence[Recording], added: Named) -> Doubts:
    """Whether the added recordings have the voice of the speaker whom `stored` enrols.

    Each must reach the ratio log(added seconds / enrolled seconds), within STAKE of 0, since the more of the model it
    would make up, the more a mistake costs. Among K recordings one is more often low by chance, so that falls by log K.
    """
    if not (stored and added and _decides(system)) or (speaker := tables.find(name)) is None:
        return Doubts([], [])
    model, new = tables.models([speaker], system.side_type), [recording for _, recording in added]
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
    unsure = [file for (file, _), confirmed in zip(added, sure, strict=True) if not confirmed]
    note = f"the voice in {some(unsure)} is not clearly that of {name!r}; remove-recording undoes a mistake"
    return Doubts(objections, [note] if unsure and not objections else [])


def other_speakers(tables: Tables, system: System, name: str, added: Named, doubted: bool) -> Iterator[str]:
    """An objection for each recording that the store holds under another name, or would identify as someone else.

    If the audio is `doubted` already, it is enough that another speaker is more likely than not.
    """
    roster, speaker = Roster(tables, system), tables.find(name)
    own = None if speaker is None else tables.models([speaker], system.side_type)
    for file, recording in added if roster.ids.keys() - {name} else ():
        test = system.tests([recording])
        rivals = [each for each in roster.rank(test, RIVALS, guarded=False)[0] if each != name][:CLOSEST]
        if holders := [each for each in rivals if recording.digest in tables.digests(roster.ids[each])]:
            yield f"{file} is already enrolled as {holders[0]!r}"
        elif _decides(system) and rivals:
            rival = tables.models([roster.ids[rivals[0]]], system.side_type)
            ratio = system.compare(rival, test, ONE_PAIR).values.item()
            least = 0 if doubted else SAME + allowance(len(roster.ids)) + math.log(len(added))
            if ratio >= least and (own is None or ratio > system.compare(own, test, ONE_PAIR).values.item()):
                yield f"{file} sounds like {rivals[0]!r}, who is already enrolled (log-likelihood ratio {ratio:.2f})"
