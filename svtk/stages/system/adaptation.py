"""Adapting a system to a user's unlabelled recordings."""

from collections.abc import Sequence

from svtk.audio.utterances import Utterance
from svtk.jobs.pool import Pool
from svtk.stages.audio.arguments import expand_audio
from svtk.stages.system.batch import IN_PROCESS, system_or_stores
from svtk.system.folder import system_folder
from svtk.system.training import adapt


def adapt_system(system: str | None, audio: Sequence[str], new: str, *, pool: Pool = IN_PROCESS) -> None:
    """Write a copy of the system that is adapted to these recordings: files, folders or `scp:` lists."""
    loaded, utterances = system_or_stores(system), [Utterance(source) for source in expand_audio(audio)]
    with system_folder(new) as save:
        save(adapt.adapt_system(loaded, utterances, pool))
