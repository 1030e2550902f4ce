"""Cutting a list into parts of equal work. NumPy is imported only where there is something to measure."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from svtk.errors import InputError
from svtk.io.text import read_groups, read_map, write_lines


def balance(work: list[float], parts: int, seams: Sequence[int] = ()) -> list[range]:
    """At most `parts` runs of neighbouring items. Neighbours stay together: they often share a file.

    A cut moves to one of `seams`, where neighbours share nothing, if that shifts under 15% of a part's work.
    """
    import numpy as np

    weights = np.maximum(work, 1e-9)
    starts = (np.cumsum(weights) - weights) / weights.sum()
    wanted = np.arange(1, parts) / parts
    cuts = np.searchsorted(starts + weights / weights.sum() / 2, wanted)
    places = starts[list(seams)]
    for index, share in enumerate(wanted if len(seams) else ()):
        gaps = np.abs(places - share)
        if gaps.min() < 0.15 / parts:
            cuts[index] = seams[int(gaps.argmin())]
    edges = np.unique([0, *cuts, len(work)]).tolist()
    return list(map(range, edges, edges[1:]))


def _audio_work(path: str, segments: bool) -> list[float]:
    """Seconds of audio. What cannot be known without decoding it, or is faulty, counts as the average."""
    import numpy as np

    from svtk.audio.reading import probe
    from svtk.audio.utterances import read_utterances
    from svtk.io.files import is_command

    utterances = (
        read_utterances(os.path.join(os.path.dirname(path), "wav.scp"), path) if segments else read_utterances(path)
    )
    seconds = np.full(len(utterances), np.nan)
    for row, utterance in enumerate(utterances.values()):
        if utterance.end is not None:
            seconds[row] = utterance.end - utterance.start
        elif not is_command(utterance.source.path):
            with suppress(InputError):
                shape = probe(utterance.source.path, utterance.source.track)
                seconds[row] = shape.frames / shape.rate - utterance.start
    return np.nan_to_num(seconds, nan=1 if np.isnan(seconds).all() else np.nanmean(seconds)).tolist()


def _frame_counter(sizes: str | None) -> Callable[[str], float]:
    if sizes is None:
        return lambda _: 1.0
    from svtk.io.tables.reading import Table

    table = Table(f"scp:{sizes}")
    return lambda key: table.shape(key)[0] if key in table else 1.0


def _split_pairs(kind: str, path: str, frames: Callable[[str], float], parts: int, names: Iterator[str]) -> int:
    import numpy as np

    from svtk.io.trials import read_pairs, write_trials

    pairs = read_pairs(path)
    work_of_pair = np.array([frames(test) for test in pairs.tests])[pairs.test_index]
    groups = list((pairs.rows_by_model if kind == "pairs-by-model" else pairs.rows_by_test).values())
    partners = pairs.test_index if kind == "pairs-by-model" else pairs.model_index
    seams = [n for n in range(1, len(groups)) if partners[groups[n][0]] not in partners[groups[n - 1]]]
    runs = balance([work_of_pair[rows].sum() for rows in groups], parts, seams)
    for run in runs:
        write_trials(next(names), pairs.subset(np.concatenate(groups[run.start : run.stop])))
    return len(runs)


def split(kind: str, path: str, sizes: str | None, parts: int, names: Iterator[str]) -> int:
    """Write the parts of a list to the next `names`, and return how many there are.

    `kind` is wavs, segments, table, models (spk2utt), pairs-by-model or pairs-by-test. `sizes` is the scp whose
    entries' rows measure an utterance's work.
    """
    if kind.startswith("pairs"):
        return _split_pairs(kind, path, _frame_counter(sizes if parts > 1 else None), parts, names)
    if kind == "segments":
        from svtk.audio.utterances import read_segments

        items = read_segments(path)
    else:
        items = read_map(path)
    lines = [f"{key} {value}" for key, value in items.items()]
    if not lines:
        raise InputError(f"{path}: expected at least one line, found none")
    if parts == 1:
        write_lines(next(names), lines)
        return 1
    frames = _frame_counter(path if kind == "table" else sizes)
    if kind == "models":
        work = [sum(map(frames, utterances)) for utterances in read_groups(path).values()]
    else:
        work = list(map(frames, items)) if kind == "table" else _audio_work(path, kind == "segments")
    runs = balance(work, parts)
    for run in runs:
        write_lines(next(names), lines[run.start : run.stop])
    return len(runs)
