"""A set in the form that Kaldi's utils/validate_data_dir.sh demands.

Each utterance has exactly one speaker, and sorting by utterance also sorts by speaker. So enrolment utterances get
their model's id as a prefix, and any other utterance is a speaker of its own, as in Kaldi's SRE recipes. The ids in the
trials do not change, and so Kaldi's scores join the original key.
"""

import logging
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import soundfile

from svtk.audio.reading import probe, require_side
from svtk.audio.source import Source
from svtk.corpus.dataset import DataSet
from svtk.errors import InputError, some
from svtk.io.files import is_command

# Kaldi's own - first. With the models `a` and `a-1`, only a character that sorts below - keeps the order.
_SEPARATORS = "-+!"
log = logging.getLogger(__name__)


def _utterances(data: DataSet) -> list[tuple[str, str, str]]:
    """(new id, speaker, old id), in the order of both the new ids and the speakers."""
    enrolled = {utterance for utterances in data.models.values() for utterance in utterances}
    tests = set(data.trials.tests if data.trials else ())
    alone = {utterance for utterance in data.utterance_ids() if utterance in tests or utterance not in enrolled}
    single = {model for model, utterances in data.models.items() if utterances == [model]}  # as in VoxCeleb
    if clashes := sorted(alone.intersection(data.models) - single):
        raise InputError(f"Kaldi would take these for both a model and a test's speaker: {some(clashes)}")
    pairs = [(model, old) for model, utterances in data.models.items() if model not in single for old in utterances]
    for separator in _SEPARATORS:
        rows = [(f"{model}{separator}{old}", model, old) for model, old in pairs]
        rows = sorted(rows + [(utterance, utterance, utterance) for utterance in alone | single])
        speakers = [speaker for _, speaker, _ in rows]
        if speakers == sorted(speakers) and len({new for new, _, _ in rows}) == len(rows):
            return rows
    raise InputError(f"no prefix sorts these ids by speaker: rename those with any of {_SEPARATORS!r} in them")


def _sexes(data: DataSet, speakers: list[str]) -> dict[str, str]:
    """Kaldi wants a sex for every speaker or for none. A test takes that of the models that try it."""
    sexes = dict(data.sexes)
    if sexes and (trials := data.trials):
        of_model = np.array([sexes.get(model, "") for model in trials.models])
        tried = np.bincount(trials.test_index)
        for sex in "mf":
            by_sex = np.bincount(trials.test_index, (of_model == sex)[trials.model_index])
            sexes = {trials.tests[test]: sex for test in np.flatnonzero(by_sex == tried)} | sexes
    if unknown := [speaker for speaker in speakers if speaker not in sexes]:
        if sexes:
            log.warning("wrote no spk2gender, since Kaldi needs every sex and the lists lack that of %s", some(unknown))
        return {}
    return {speaker: sexes[speaker] for speaker in speakers}


def _with_side(source: Source) -> Source:
    """Kaldi reads the first channel, so another that stands for the recording must be named."""
    with suppress(InputError):  # a file on another machine
        if source.channel is None and not is_command(source.path) and (channel := require_side(source)):
            return replace(source, channel=channel)
    return source


def _as_pcm(source: Source) -> Source:
    """Kaldi reads only 16-bit PCM. Other endings and sides are always written as commands; this adds other WAVs."""
    with suppress(soundfile.LibsndfileError):  # a command, or a file on another machine
        if str(source) == source.path and soundfile.info(source.path).subtype != "PCM_16":
            return Source(source.command())
    return source


def for_kaldi(data: DataSet) -> DataSet:
    """The same audio, models and trials, under Kaldi's rules. Segments get real ends and no channel field."""
    rows = _utterances(data)
    result = replace(data, recordings={}, segments={}, models={}, owners={})
    utterances = {old: data.utterance(old) for _, _, old in rows}
    recording_of = {old: line.split()[0] for old, line in data.segments.items()}
    channels = Counter(name for name, _ in {(name, utterances[old].source) for old, name in recording_of.items()})
    for new, speaker, old in rows:
        result.models.setdefault(speaker, []).append(new)
        source, start, end = utterances[old].source, utterances[old].start, utterances[old].end
        recording = recording_of.get(old, new)
        if channels[recording] > 1:
            recording += f"-channel{source.channel or 0}"
        if result.recordings.setdefault(recording, source) != source:
            raise InputError(f"two different recordings would have the id {recording!r}")
        if data.segments:
            if end is None:
                shape = probe(source.path, source.track)
                end = shape.frames / shape.rate
            result.segments[new] = f"{recording} {start} {end}"
    result.recordings = {name: _as_pcm(_with_side(source)) for name, source in result.recordings.items()}
    result.sexes = _sexes(data, list(result.models))
    return result
