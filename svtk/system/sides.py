"""The models and tests of a whole data set, computed in jobs."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress, groupby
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
from svtk.system.verdict import (
    Doubt,
    Stretch,
    as_spans,
    doubt_of,
    may_be_greetings,
    may_keep_greeting,
    other_voice_notes,
)
from svtk.system.weighing import main_stretches, weigh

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
    summed: bool = False  # only a test can be: each of its voices then has a record


class ComputedSides(NamedTuple):
    """What is known of N sides once their audio has been analysed."""

    records: np.ndarray  # of the system's `side_type`: one for each side, and then the summed tests' further voices
    faults: list[str]  # a line for each side with too little speech
    digests: dict[Utterance, str]  # of the samples of each utterance that was analysed unaltered
    owners: np.ndarray  # the number of each record's side
    doubts: np.ndarray  # (N,) the `Doubt` of each model
    greetings: np.ndarray  # for each record, whether its model may keep a greeting, or its voice may be one


def sides_of(
    data: DataSet, models: Sequence[str], tests: Sequence[str], weighed: bool = False, summed: bool = False
) -> list[Side]:
    """These models, then these tests, with no augmentation."""
    enrolled = [Side(model, True, tuple(map(data.utterance, data.models[model])), weighed=weighed) for model in models]
    return enrolled + [Side(test, False, (data.utterance(test),), summed=summed) for test in tests]


def join(parts: Sequence[Audio]) -> Audio:
    """One recording after another, at the lowest of their rates."""
    rate = min(part.rate for part in parts)
    return parts[0] if len(parts) == 1 else Audio(np.concatenate([part.at(rate).samples for part in parts]), rate)


def _analyse_sides(
    system: System,
    diarizer: System,
    sides: list[Side],
    min_speech: float | None,
    lenient: bool,
    digests: dict[Utterance, str],
) -> Iterator[tuple[list[Recording], Doubt, Sequence[Stretch]] | str]:
    """Each side's recordings or voices, with a model's doubt and other voices; or why it has none.

    These sides share audio, which is analysed once. The digest of each unaltered utterance with speech is added to
    `digests`.
    """
    read = cache(lambda utterance: Audio(*utterance.read()))
    joined = cache(lambda utterances: join(list(map(read, utterances))))
    weighed = {utterance for side in sides if side.weighed for utterance in side.utterances}

    @cache
    def unaltered(utterance: Utterance, summed: bool) -> list[Recording]:
        altered = any(side.augmentation for side in sides)
        audio = read(utterance) if altered else Audio(*utterance.read(system.highest_rate))
        try:
            with located(utterance.source.path):
                weighs = utterance in weighed
                found = system.analyse_voices(audio, diarizer) if summed else [system.analyse(audio, weighs)]
        except NoSpeech:
            if not lenient:
                raise
            return []
        digests[utterance] = found[0].digest
        return found

    for side in sides:
        try:
            with located(f"the {'model' if side.enrolled else 'test'} {side.name!r}"):
                if side.augmentation:
                    analysed = [system.speech(side.augmentation.apply(joined(side.utterances))).whole(hashed=False)]
                else:
                    analysed = [each for utterance in side.utterances for each in unaltered(utterance, side.summed)]
                system.require_speech(analysed, min_speech)
        except NoSpeech as error:
            if not lenient:
                raise NoSpeech(f"{error}; --allow-no-speech goes on without it") from None
            yield str(error)
        else:
            kept, others = weigh(system, analysed) if side.weighed else (analysed, ())
            for note in other_voice_notes(others):
                log.warning("the model %r: %s", side.name, note)
            yield kept, doubt_of(main_stretches(analysed, others), others) if others else Doubt.NONE, others


def _compute(
    system: System, diarizer: System, min_speech: float | None, lenient: bool, groups: list[list[Side]]
) -> ComputedSides:
    sides, digests = [side for group in groups for side in group], dict[Utterance, str]()
    analysed = [each for own in groups for each in _analyse_sides(system, diarizer, own, min_speech, lenient, digests)]
    usable = {row: each[0] for row, each in enumerate(analysed) if not isinstance(each, str)}
    models, tests = ([row for row in usable if sides[row].enrolled == role] for role in (True, False))
    owners = np.array([*range(len(sides)), *(row for row in tests for _ in usable[row][1:])])
    result = np.zeros(len(owners), system.side_type)
    result[models] = system.models([usable[row] for row in models])
    result[tests] = system.tests([usable[row][0] for row in tests])
    result[len(sides) :] = system.tests([voice for row in tests for voice in usable[row][1:]])
    doubts = np.array([Doubt.NONE if isinstance(each, str) else each[1] for each in analysed])
    greetings = np.zeros(len(owners), bool)
    for row, each in enumerate(analysed):
        if not isinstance(each, str) and sides[row].enrolled:
            greetings[row] = may_keep_greeting(each[2])
        elif row in usable and sides[row].summed:
            greetings[owners == row] = may_be_greetings([as_spans(voice.spans) for voice in usable[row]])
    faults = [each for each in analysed if isinstance(each, str)]
    return ComputedSides(result, faults, digests, owners, doubts, greetings)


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
    system: System,
    sides: Sequence[Side],
    pool: Pool,
    min_speech: float | None = None,
    lenient: bool = False,
    diarizer: System | None = None,
) -> ComputedSides:
    """A record of `system.side_type` for each side, kept in a temporary file.

    With `lenient`, a side with too little speech has 0 seconds, and a line among the faults. The voices of summed tests
    are found by `diarizer`, or else by the system itself.
    """
    tasks, faults, digests = _tasks(sides), [], dict[Utterance, str]()
    size, owners, doubts = system.side_type.itemsize, list(range(len(sides))), np.zeros(len(sides), int)
    greetings = list[int]()  # the rows of the records
    compute = partial(_compute, system, diarizer or system, min_speech, lenient)
    with scratch_file(pool.scratch_folder(), size * len(sides)) as file:
        for start in range(0, len(tasks), WAVE):
            wave = tasks[start : start + WAVE]
            work = [[[sides[number] for number in group] for group in task] for task in wave]
            for task, computed in zip(wave, pool.map(compute, work, "batches of recordings"), strict=True):
                numbers, first = np.concatenate(task), len(owners)
                owners += numbers[computed.owners[len(numbers) :]].tolist()
                rows = [*numbers.tolist(), *range(first, len(owners))]
                greetings += compress(rows, computed.greetings)
                # Written, and only then mapped: a store into a map of a full disk ends the process with SIGBUS.
                for row, record in zip(rows, computed.records, strict=True):
                    file.seek(row * size)
                    file.write(record.tobytes())
                faults += computed.faults
                digests |= computed.digests
                doubts[numbers] = computed.doubts
        file.flush()
        records = np.asarray(np.memmap(file, system.side_type, "r+", shape=len(owners)))
        return ComputedSides(records, faults, digests, np.array(owners), doubts, np.isin(range(len(owners)), greetings))
