"""A store keeps no summary from which words could be had back, so such a system needs a speaker's audio again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svtk.errors import InputError
from svtk.system.protocols import Analyser, revealing
from svtk.system.recordings import Recording


def without_speech(analysers: Sequence[Analyser], recordings: Sequence[Recording]) -> list[Recording]:
    """The recordings as a store may keep them: the summaries that reveal speech are empty."""

    def kept(recording: Recording) -> Recording:
        pairs = zip(revealing(analysers), recording.summaries, strict=True)
        return replace(recording, summaries=tuple(np.empty(0, np.float32) if drop else own for drop, own in pairs))

    return list(map(kept, recordings))


def restore_summaries(
    analysers: Sequence[Analyser], stored: list[Recording], given: Sequence[Recording]
) -> list[Recording]:
    """A speaker's stored recordings, whole. If the store dropped part of them, they must be among those given."""
    if not any(revealing(analysers)):
        return stored
    by_digest = {recording.digest: recording for recording in given}
    if missing := sum(recording.digest not in by_digest for recording in stored):
        raise InputError(
            "this system trains on the speech itself, which a store does not keep: give the speaker's earlier "
            f"recordings again with the new ones; {missing} of {len(stored)} are missing"
        )
    return [by_digest[recording.digest] for recording in stored]
