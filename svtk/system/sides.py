"""The models and tests of a whole data set, computed in jobs."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from svtk.audio.sound import Audio
from svtk.audio.utterances import Utterance
from svtk.augment.transforms import Augmentation
from svtk.corpus.dataset import DataSet
from svtk.errors import NoSpeech, located
from svtk.io.scratch import scratch_file
from svtk.jobs.pool import Pool
from svtk.system.recordings import Recording
from svtk.system.system import System
from svtk.system.verdict import other_voice_notes
from svtk.system.weighing import weigh

TASK = 96  # recordings to analyse in one task
WAVE = 400  # tasks whose results are in memory at once
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Side:
    """A model or a test to compute. With an augmentation, its utterances are joined and altered as one recording."""

    name: str
    enrolled: bool
    utterances: tuple[Utterance, ...]
    augmentation: Augmentation | None = None
    weighed: bool = False  # only a model can be


class ComputedSides(NamedTuple):
    """What is known of N sides once their audio has been analysed."""

    records: np.ndarray  # (N,) of the system's `side_type`
    faults: list[str]  # a line for each side with too little speech
    digests: dict[Utterance, str]  # of the samples of each utterance that was analysed unaltered


def sides_of(data: DataSet, models: Sequence[str], tests: Sequence[str], weighed: bool = False) -> list[Side]:
    """These models, then these tests, with no augmentation."""
    enrolled = [Side(model, True, tuple(map(data.utterance, data.models[model])), weighed=weighed) for model in models]
    return enrolled + [Side(test, False, (data.utterance(test),)) for test in tests]


def join(parts: Sequence[Audio]) -> Audio:
    """One recording after another, at the lowest of their rates."""
    rate = min(part.rate for part in parts)
    return parts[0] if len(parts) == 1 else Audio(np.concatenate([part.at(rate).samples for part in parts]), rate)


def _analyse_sides(
    system: System, sides: list[Side], min_speech: float | None, lenient: bool, digests: dict[Utterance, str]
) -> Iterator[list[Recording] | str]:
    """Each side's recordings, or why it has none. These sides share audio, which is decoded and analysed once.

    The digest of each unaltered utterance with speech is added to `digests`.
    """
    read = cache(lambda utterance: Audio(*utterance.read()))
    weighed = {utterance for side in sides if side.weighed for utterance in side.utterances}

    @cache
    def whole(utterance: Utterance) -> list[Recording]:
        altered = any(side.augmentation for side in sides)
        audio = read(utterance) if altered else Audio(*utterance.read(system.highest_rate))
        try:
            with located(utterance.source.path):
                recording = system.analyse(audio, utterance in weighed)
        except NoSpeech:
            if not lenient:
                raise
            return []
        digests[utterance] = recording.digest
        return [recording]

    for side in sides:
        try:
            with located(f"the {'model' if side.enrolled else 'test'} {side.name!r}"):
                if side.augmentation:
                    analysed = [system.analyse(side.augmentation.apply(join(list(map(read, side.utterances)))))]
                else:
                    analysed = [recording for utterance in side.utterances for recording in whole(utterance)]
                system.require_speech(analysed, min_speech)
        except NoSpeech as error:
            if not lenient:
                raise NoSpeech(f"{error}; --allow-no-speech goes on without it") from None
            yield str(error)
        else:
            kept, others = weigh(system, analysed) if side.weighed else (analysed, ())
            for note in other_voice_notes(others):
                log.warning("the model %r: %s", side.name, note)
            yield kept


def _compute(system: System, min_speech: float | None, lenient: bool, groups: list[list[Side]]) -> ComputedSides:
    sides, digests = [side for group in groups for side in group], dict[Utterance, str]()
    analysed = [each for group in groups for each in _analyse_sides(system, group, min_speech, lenient, digests)]
    usable = {row: each for row, each in enumerate(analysed) if not isinstance(each, str)}
    models, tests = ([row for row in usable if sides[row].enrolled == role] for role in (True, False))
    result = np.zeros(len(sides), system.side_type)
    result[models] = system.models([usable[row] for row in models])
    result[tests] = system.tests([usable[row][0] for row in tests])
    return ComputedSides(result, [each for each in analysed if isinstance(each, str)], digests)


def _tasks(sides: Sequence[Side]) -> list[list[list[int]]]:
    """The sides' numbers, in groups that share audio, and those in tasks of about equal work."""
    leaders: dict[Utterance, int] = {}
    groups = defaultdict(list)
    for number, side in enumerate(sides):
        leader = leaders.get(side.utterances[0], number)
        leaders |= {utterance: leader for utterance in side.utterances if utterance not in leaders}
        groups[leader].append(number)
    # By file, so that the segments of one recording are cut from one decoding.
    ordered = sorted(groups.values(), key=lambda group: sides[group[0]].utterances[0].source.path)
    work = np.cumsum([sum(1 if sides[n].augmentation else len(sides[n].utterances) for n in g) for g in ordered])
    numbered = groupby(zip(work // TASK, ordered, strict=True), lambda pair: pair[0])
    return [[group for _, group in task] for _, task in numbered]


def compute_sides(
    system: System, sides: Sequence[Side], pool: Pool, min_speech: float | None = None, lenient: bool = False
) -> ComputedSides:
    """A record of `system.side_type` for each side, kept in a temporary file.

    With `lenient`, a side with too little speech has 0 seconds, and a line among the faults.
    """
    tasks, faults, digests = _tasks(sides), [], dict[Utterance, str]()
    size = system.side_type.itemsize
    with scratch_file(pool.scratch_folder(), size * len(sides)) as file:
        for start in range(0, len(tasks), WAVE):
            wave = tasks[start : start + WAVE]
            work = [[[sides[number] for number in group] for group in task] for task in wave]
            done = pool.map(partial(_compute, system, min_speech, lenient), work, "batches of recordings")
            for task, computed in zip(wave, done, strict=True):
                # Written, and only then mapped: a store into a map of a full disk ends the process with SIGBUS.
                for number, record in zip(np.concatenate(task).tolist(), computed.records, strict=True):
                    file.seek(number * size)
                    file.write(record.tobytes())
                faults += computed.faults
                digests |= computed.digests
        file.flush()
        return ComputedSides(np.asarray(np.memmap(file, system.side_type, "r+", shape=len(sides))), faults, digests)
