"""`diarize` and `search`: who speaks when, and where one person speaks."""

import json
import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from svtk.audio.reading import sharing_pipes
from svtk.audio.rttm import Turn, rttm_line, rttm_name
from svtk.audio.source import Source
from svtk.errors import InputError, NoSpeech, located, some
from svtk.io.files import is_stream
from svtk.io.text import write_lines
from svtk.jobs.pool import Pool
from svtk.metrics.detection import Costs
from svtk.stages.audio.arguments import expand_audio, is_collection
from svtk.stages.system.batch import diarizer_for
from svtk.stages.system.everyday import known_speaker
from svtk.stages.system.many import Run
from svtk.stages.system.printing import seconds_text, shown, stretch_lines
from svtk.system.folder import load_system
from svtk.system.sources import load_all
from svtk.system.store.store import Store
from svtk.system.system import NamedSide, System
from svtk.system.verdict import Verdict, other_voice_notes, threshold_for
from svtk.system.voices import SpeakerTurn, find_voices, turns_of

log = logging.getLogger(__name__)


def _recording_ids(words: Sequence[str]) -> tuple[list[Source], list[str]]:
    """The recordings, and their ids: a key of wav.scp, or a file's name, or its path where two have one name."""
    sources, ids = [], []
    for word in words:
        keyed = is_collection(word) and not os.path.isdir(word)
        sources += (own := expand_audio([word]))
        ids += [each.name if keyed else "stream" if is_stream(each.path) else Path(each.path).stem for each in own]
    places = list(zip(map(rttm_name, ids), (each.channel for each in sources), strict=True))
    counts = Counter(places)
    ids = [rttm_name(each.name) if counts[place] > 1 else place[0] for each, place in zip(sources, places, strict=True)]
    counts = Counter(zip(ids, (each.channel for each in sources), strict=True))
    if twice := [name for (name, _), count in counts.items() if count > 1]:
        raise InputError(f"expected each recording once, found {some(twice)} twice")
    return sources, ids


def _diarize(
    diarizer: System, naming: System | None, speakers: int | None, source: Source
) -> tuple[list[SpeakerTurn], NamedSide | None]:
    """The turns, and with a system for `naming` them, its analysis of each voice."""
    ((name, audio),) = load_all([source], None, max(diarizer.highest_rate, (naming or diarizer).highest_rate))
    try:
        with located(name):
            speech = diarizer.speech(audio)
    except NoSpeech as error:
        log.warning("%s", error)
        return [], None
    with located(name):
        turns = turns_of(speech, voices := find_voices(diarizer, speech, speakers))
        if speakers and len(voices) < speakers:
            log.warning("%s: there is too little speech for %d speakers, so it has %d", name, speakers, len(voices))
        if naming is None:
            return turns, None
        speech = speech if naming is diarizer else naming.speech(audio)
        records = naming.tests([speech.piece(chunks) for chunks in voices])
        return turns, NamedSide(records, {speech.digest: name}, spans=((),) * len(voices))


def diarize(audio: Sequence[str], *, system: str | None, store: str | None, speakers: int | None, pool: Pool) -> None:
    """Print the recordings' turns as RTTM. With a store, the voices that it identifies have their names."""
    opened = Store(store, system) if store else None
    loaded, (sources, ids), run = opened.system if opened else load_system(system), _recording_ids(audio), Run(pool)
    taken = {rttm_name(each.name) for each in opened.speakers()} if opened else set()
    naming, diarizer = loaded if opened else None, diarizer_for(loaded)
    function = partial(_diarize, diarizer if opened else diarizer.without_notes(), naming, speakers)
    for place, source, (turns, voices) in run.results(function, sources):
        found = opened.identify_side(voices).voices if opened and voices else ()
        names = {number: voice.speaker for number, voice in enumerate(found, 1)}
        side = "" if source.channel is None else chr(ord("A") + source.channel)
        lines = []
        for turn in turns:
            unnamed = f"speaker{turn.speaker}{side}"
            while unnamed in taken:  # a stranger must not get the name of someone who is enrolled
                unnamed = f"unknown-{unnamed}"
            own = Turn(ids[place], source.channel, turn.start, turn.end, names.get(turn.speaker) or unnamed)
            lines.append(shown(rttm_line(own)))
        write_lines("-", lines)
    run.finish()


def _search(
    system: System, diarizer: System, known: NamedSide, threshold: float, min_speech: float | None, source: Source
) -> Verdict:
    return system.verdict(known, system.test_side(source, None, min_speech, diarizer), threshold)


def search(
    enroll: Sequence[str],
    archive: Sequence[str],
    *,
    system: str | None,
    store: str | None,
    speaker: str | None,
    top: int,
    costs: Costs,
    threshold: float | None,
    min_speech: float | None,
    as_json: bool,
    weigh: bool,
    pool: Pool,
) -> None:
    """Print the archive's recordings, ranked by the ratio that the known speaker is among their voices."""
    least, sources, run = threshold_for(costs, threshold), expand_audio(archive), Run(pool)
    with sharing_pipes():
        loaded, known = known_speaker(system, expand_audio(enroll), store, speaker, min_speech, weigh)
    for line in (*other_voice_notes(known.other_voices), *stretch_lines(known.other_voices)):
        log.warning("%s", line)
    function = partial(_search, loaded, diarizer_for(loaded), known, least, min_speech)
    found = [(source.name, verdict) for _, source, verdict in run.results(function, sources)]
    ranked = sorted(found, key=lambda pair: -pair[1].score)[: top or None]
    if as_json:
        results = [{"file": name} | asdict(verdict) | {"error": None} for name, verdict in ranked]
        write_lines("-", [json.dumps(results + run.errors(), indent=1)])
    else:
        write_lines("-", (_search_line(*pair) for pair in ranked))
    if accepted := sum(bool(verdict) for _, verdict in found):
        log.info("%d of %d recordings pass; among many, some strangers do, so listen to them", accepted, len(found))
    run.finish()


def _search_line(name: str, verdict: Verdict) -> str:
    times = seconds_text(verdict.test_stretches)
    return f"{verdict.score:7.2f}  {verdict.finding or 'no decision':12}  {shown(name)}  {times}"
