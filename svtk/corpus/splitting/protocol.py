"""Dividing speakers among train, dev and eval, and making the trials of dev and eval."""

import logging
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from svtk.corpus.dataset import DataSet
from svtk.corpus.splitting.recordings import FoundRecording
from svtk.errors import InputError, some
from svtk.io.listing import MAX_TRIALS
from svtk.seeding import generator
from svtk.trials import Trials

log = logging.getLogger(__name__)
_SAME_SESSION = (
    "so a test may come from the same sitting as its enrolment, and error rates may be several times lower than across "
    "days. Give sessions as SPEAKER/SESSION/FILE, or with --pattern or --map; if each file is a session, all is well"
)


@dataclass(frozen=True)
class Protocol:
    """How to make sets and trials."""

    eval_share: float = 0.3  # of the speakers
    dev_share: float = 0.0
    enroll: int = 1  # recordings for each model
    impostors: int = 100  # the most other models that a test is tried against
    ignore_sessions: bool = False  # take each recording for a session of its own
    seed: int = 0


def _session_count(recordings: list[FoundRecording]) -> int:
    return len({recording.session for recording in recordings})


def _by_speaker(recordings: list[FoundRecording], ignore_sessions: bool) -> dict[str, list[FoundRecording]]:
    """Each speaker's recordings, session by session."""
    speakers = defaultdict(list)
    for recording in recordings:
        speakers[recording.speaker].append(recording._replace(session=recording.id) if ignore_sessions else recording)
    return {name: sorted(own, key=lambda each: (each.session, each.id)) for name, own in speakers.items()}


def _choose_speakers(speakers: dict[str, list[FoundRecording]], protocol: Protocol) -> dict[str, list[str]]:
    """The speakers of each set. One with a single session cannot be tested, and goes to train."""
    order = sorted(speakers, key=lambda speaker: generator(protocol.seed, speaker).random())
    testable = [speaker for speaker in order if _session_count(speakers[speaker]) > 1]
    shares = {"eval": protocol.eval_share, "dev": protocol.dev_share}
    counts = {name: max(2, math.ceil(share * len(speakers))) for name, share in shares.items() if share}
    found = f"found {len(speakers)} speakers, {len(testable)} of them with 2 or more sessions"
    if short := len(testable) < (wanted := sum(counts.values())):
        counts = {name: max(2, count * len(testable) // wanted) for name, count in counts.items()}
    members, rest = {}, testable
    for name, count in counts.items():
        members[name], rest = rest[:count], rest[count:]
    members["train"] = sorted(set(speakers).difference(*members.values()))
    if min(map(len, members.values())) < 2:
        more = sum(len(own) > 1 for own in speakers.values()) > len(testable)
        raise InputError(
            f"expected at least 2 speakers for each of {', '.join(members)}, with 2 or more sessions outside train; "
            f"{found}: {some(speakers)}{'. --ignore-sessions takes each file for a session' if more else ''}"
        )
    if short:
        log.warning("the shares ask for %d speakers to test; %s", wanted, found)
    return members


def _enrol_and_test(own: list[FoundRecording], enroll: int) -> tuple[list[FoundRecording], list[FoundRecording]]:
    """A speaker's first recordings enrol, short of the last session. The sessions that they leave are the tests."""
    enrolment = [recording for recording in own if recording.session != own[-1].session][:enroll]
    used = {recording.session for recording in enrolment}
    return enrolment, [recording for recording in own if recording.session not in used]


def _pair(owners: np.ndarray, models: int, impostors: int, rng: "np.random.Generator") -> tuple[np.ndarray, np.ndarray]:
    """The (N,) model and test numbers of the trials, by model. Test t meets model `owners[t]` and some others."""
    others = min(impostors, models - 1)
    if (count := len(owners) * (others + 1)) > MAX_TRIALS:
        raise InputError(f"expected at most {MAX_TRIALS} trials, found {count}: lower --impostors or the shares")
    tried = np.zeros((len(owners), others + 1), np.int32)  # as steps from the test's own model
    for row in tried:
        row[1:] = 1 + rng.choice(models - 1, others, replace=False, shuffle=False)
    model_index = ((tried + owners[:, None]) % models).ravel()
    order = np.argsort(model_index, kind="stable")
    return model_index[order], (order // (others + 1)).astype(np.int32)


def _test_set(name: str, speakers: dict[str, list[FoundRecording]], protocol: Protocol) -> DataSet:
    data, tests, owners = DataSet(name), [], []
    for number, (speaker, own) in enumerate(speakers.items()):
        enrolment, tested = _enrol_and_test(own, protocol.enroll)
        data.models[speaker] = [recording.id for recording in enrolment]
        data.recordings |= {recording.id: recording.source for recording in enrolment + tested}
        tests += [recording.id for recording in tested]
        owners += [number] * len(tested)
    if spare := sum(map(len, speakers.values())) - len(data.recordings):
        log.info("%s: left out %d recordings from the enrolments' sessions; --enroll would use more", name, spare)
    owner_index = np.array(owners, np.int32)
    model_index, test_index = _pair(owner_index, len(speakers), protocol.impostors, generator(protocol.seed, name))
    data.trials = Trials(list(speakers), tests, model_index, test_index)
    data.targets = owner_index[test_index] == model_index
    return data


def make_sets(recordings: list[FoundRecording], protocol: Protocol) -> dict[str, DataSet]:
    """Speaker-disjoint sets, in which every target trial crosses sessions."""
    speakers = _by_speaker(recordings, protocol.ignore_sessions)
    if hidden := all(_session_count(own) == 1 for own in speakers.values()):
        speakers = _by_speaker(recordings, ignore_sessions=True)
    sets = {}
    for name, members in _choose_speakers(speakers, protocol).items():
        chosen = {speaker: speakers[speaker] for speaker in sorted(members)}
        if name == "train":
            sources = {recording.id: recording.source for own in chosen.values() for recording in own}
            models = {speaker: [recording.id for recording in own] for speaker, own in chosen.items()}
            sets[name] = DataSet(name, sources, models=models)
        else:
            sets[name] = _test_set(name, chosen, protocol)
    if hidden and len(sets) > 1:
        log.warning("no speaker has two sessions that svtk can see, %s", _SAME_SESSION)
    return sets
