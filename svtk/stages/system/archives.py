"""`cluster` and `audit-labels`: recordings compared with one another."""

import json
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from svtk.audio.sound import Audio
from svtk.audio.source import Source
from svtk.audio.utterances import Utterance
from svtk.corpus.dataset import load_data_dir
from svtk.errors import InputError, located
from svtk.io.scratch import scratch_file
from svtk.io.text import write_lines
from svtk.jobs.pool import Pool
from svtk.stages.audio.arguments import expand_audio
from svtk.stages.system.many import A, Run
from svtk.stages.system.printing import shown
from svtk.system import archive as compared
from svtk.system.folder import load_system
from svtk.system.system import System
from svtk.system.verdict import SAME

log = logging.getLogger(__name__)


def _records(system: System, audio: Source | Utterance) -> np.ndarray:
    utterance = Utterance(audio) if isinstance(audio, Source) else audio
    sound = Audio(*utterance.read(system.highest_rate))
    with located(utterance.source.name):
        system.require_speech([recording := system.analyse(sound)])
    return compared.records_of(system, recording)


@contextmanager
def _archive(
    folder: str | None, audio: Sequence[A], run: Run
) -> Iterator[tuple[compared.Archive, list[tuple[int, A]]]]:
    """The analysed recordings, with each one's place in `audio` and itself."""
    if not (system := load_system(folder).without_notes()).calibrations:
        raise InputError("this system has no calibration, so it gives no ratios; svtk calibrate-system fits one")
    with scratch_file(run.pool.scratch_folder(), len(audio) * system.side_type.itemsize) as file:
        archive, found = compared.Archive(system, file), []
        for place, own, records in run.results(partial(_records, system), audio):
            archive.add(records)
            found.append((place, own))
        if not found:
            run.finish()
        yield archive, found


def cluster(
    audio: Sequence[str], *, system: str | None, threshold: float, speakers: int | None, as_json: bool, pool: Pool
) -> None:
    """Print each recording with the speaker that it is given, as in utt2spk. The speaker with the most comes first."""
    with _archive(system, expand_audio(audio), run := Run(pool)) as (archive, found):
        labels = compared.cluster(archive, threshold, speakers)
    numbers = np.argsort(-np.bincount(labels), kind="stable").argsort()[labels] + 1
    ranked = [(found[row][1].name, f"speaker{numbers[row]}") for row in np.argsort(numbers, kind="stable")]
    if as_json:
        results = [{"file": name, "speaker": speaker, "error": None} for name, speaker in ranked]
        write_lines("-", [json.dumps(results + [each | {"speaker": None} for each in run.errors()], indent=1)])
    else:
        write_lines("-", (f"{shown(name)} {speaker}" for name, speaker in ranked))
    log.info("%d speakers in %d recordings", numbers.max(), len(numbers))
    run.finish()


def _labelled(data: str) -> tuple[list[str], list[Utterance], list[str]]:
    """The names, the audio and the speakers of a Kaldi data directory's utterances, or of a folder of speakers."""
    if os.path.isfile(os.path.join(data, "wav.scp")):
        dataset = load_data_dir(data)
        owners = {key: model for model, keys in dataset.models.items() for key in keys} | dataset.owners
        keys = [key for key in dataset.utterance_ids() if key in owners]
        speakers, utterances = [dataset.speaker_of(owners[key]) for key in keys], list(map(dataset.utterance, keys))
        named = [replace(own, source=replace(own.source, label=key)) for key, own in zip(keys, utterances, strict=True)]
        return keys, named, speakers
    if not os.path.isdir(data):
        raise InputError(f"{data}: expected a folder with a subfolder for each speaker, or a Kaldi data directory")
    placed = [(each, Path(os.path.relpath(each.name, data)).parts) for each in expand_audio([data])]
    if loose := [each.name for each, parts in placed if len(parts) < 2]:
        log.warning("%d recordings are in no speaker's subfolder, such as %s, and are left out", len(loose), loose[0])
    placed = [(each, parts) for each, parts in placed if len(parts) > 1]
    return [each.name for each, _ in placed], [Utterance(each) for each, _ in placed], [parts[0] for _, parts in placed]


def _check_line(check: dict[str, Any]) -> str:
    own = "its only recording" if check["llr"] is None else f"{check['llr']:.2f}"
    rival = f", but sounds like {check['likeliest']} ({check['likeliest_llr']:.2f})" if check["likeliest"] else ""
    return shown(f"  {check['file']} is labelled {check['speaker']} ({own}){rival}")


def audit_labels(data: str, *, system: str | None, as_json: bool, pool: Pool) -> None:
    """Print the recordings that seem to be someone else, and the speakers who seem to be one person."""
    names, utterances, speakers = _labelled(data)
    if not names:
        raise InputError(f"{data}: expected recordings with speakers, in subfolders or in utt2spk, found none")
    with _archive(system, utterances, run := Run(pool)) as (archive, found):
        people, labels = np.unique([speakers[place] for place, _ in found], return_inverse=True)
        checks, pairs = compared.audit(archive, labels)
    twins = sorted((pair for pair, ratio in pairs.items() if ratio >= SAME), key=lambda pair: -pairs[pair])
    recordings = []
    for check in sorted(checks, key=lambda check: check.margin):
        label, rival = int(labels[check.row]), check.rival if (check.against_rival or 0) > 0 else None
        # A recording that fits both of two labels which are one person is no further fault.
        paired = rival is not None and pairs.get((min(label, rival), max(label, rival)), 0) >= SAME
        if check.margin < 0 and not (paired and (check.own or 0) >= 0):
            own = {"file": names[found[check.row][0]], "speaker": people[label].item(), "llr": check.own}
            other = (None, None) if rival is None else (people[rival].item(), check.against_rival)
            recordings.append(own | {"likeliest": other[0], "likeliest_llr": other[1]})
    same = [{"speakers": people[list(pair)].tolist(), "llr": pairs[pair]} for pair in twins]
    if as_json:
        write_lines("-", [json.dumps({"recordings": recordings, "speakers": same, "errors": run.errors()}, indent=1)])
    else:
        lines = [f"recordings that seem to be someone else: {len(recordings)} of {len(checks)}"]
        lines += [*map(_check_line, recordings), f"pairs of speakers who seem to be one person: {len(same)}"]
        write_lines("-", lines + [shown(f"  {' and '.join(each['speakers'])} ({each['llr']:.2f})") for each in same])
    run.finish()
