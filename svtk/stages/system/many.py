"""One function over many recordings, in jobs, going on past those that are refused."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from svtk.audio.channels import SideNeeded
from svtk.audio.reading import sharing_pipes
from svtk.audio.source import Source
from svtk.audio.utterances import Utterance
from svtk.errors import InputError
from svtk.io.files import is_stream, note_input
from svtk.jobs.local import allowed_cores
from svtk.jobs.pool import Pool
from svtk.jobs.streaming import forked_map
from svtk.progress import progress

WAVE = 2000  # recordings whose results are in memory at once
TASKS = 250  # in a wave
R = TypeVar("R")
A = TypeVar("A", bound=Source | Utterance)
log = logging.getLogger(__name__)


def _outcomes(function: Callable[[A], R], audio: A) -> list[tuple[A, R | InputError]]:
    """The result of one recording, or of each side of a call."""
    try:
        return [(audio, function(audio))]
    except InputError as error:
        if isinstance(error, SideNeeded) and isinstance(audio, Source):
            sides = [replace(audio, channel=number, label=f"{audio.name}:{side}") for number, side in enumerate("AB")]
            return [each for side in sides for each in _outcomes(function, side)]
        return [(audio, error)]
    except MemoryError:
        name = (audio if isinstance(audio, Source) else audio.source).name
        return [(audio, InputError(f"{name}: out of memory; cut the recording into shorter ones"))]


def _task(function: Callable[[A], R], batch: Sequence[A]) -> list[list[tuple[A, R | InputError]]]:
    with sharing_pipes():
        return [_outcomes(function, audio) for audio in batch]


@dataclass
class Run:
    """A pass over recordings, which remembers those that had no result."""

    pool: Pool
    refused: list[tuple[str, str]] = field(default_factory=list)  # the name of each, and the cause

    def results(self, function: Callable[[A], R], audio: Sequence[A]) -> Iterator[tuple[int, A, R]]:
        """The place in `audio`, the recording and its result, in their order. Each side of a call has its own."""
        sources = [each if isinstance(each, Source) else each.source for each in audio]
        pool = Pool() if any(each.typed and is_stream(each.path) for each in sources) else self.pool
        for first in range(0, len(audio), WAVE):
            size = -(-len(wave := audio[first : first + WAVE]) // TASKS)
            tasks = [wave[start : start + size] for start in range(0, len(wave), size)]
            work, unit = partial(_task, function), "recordings" if size == 1 else "batches of recordings"
            if pool.cmd:
                done = pool.map(work, tasks, unit)
            else:  # forks start at once, with the system loaded
                done = progress(forked_map(work, tasks, pool.jobs or allowed_cores()), unit, len(tasks))
            for place, outcomes in enumerate((each for batch in done for each in batch), first):
                note_input(sources[place].path)  # a fork's own notes end with it
                for own, outcome in outcomes:
                    if isinstance(outcome, InputError):
                        log.error("%s", outcome)
                        self.refused.append(((own if isinstance(own, Source) else own.source).name, str(outcome)))
                    else:
                        yield place, own, outcome
            if len(audio) > WAVE:
                log.info("%d of %d recordings done", first + len(wave), len(audio))

    def errors(self) -> list[dict[str, str]]:
        """The refused recordings, for JSON."""
        return [{"file": name, "error": cause} for name, cause in self.refused]

    def finish(self) -> None:
        """Fail the stage if a recording had no result. The others' have been printed by then."""
        if self.refused:
            raise InputError(f"no result for {len(self.refused)} of the recordings")
