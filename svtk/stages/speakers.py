"""Who speaks in each utterance, for the stages that train on speakers."""

from collections.abc import Sequence

from svtk.errors import InputError, some
from svtk.io.text import read_map


def read_speakers(paths: Sequence[str]) -> dict[str, str]:
    """utterance -> speaker, from an utt2spk file. Each further file, such as model2spk, maps the speakers in turn."""
    speakers: dict[str, str] = {}
    for number, path in enumerate(paths):
        step = read_map(path)
        if long := [key for key, value in step.items() if len(value.split()) > 1]:
            raise InputError(f"{path}: expected `key speaker` lines, found more fields after {some(long)}")
        if missing := sorted(set(speakers.values()) - step.keys()):
            raise InputError(f"{path}: no speaker for {some(missing)}")
        speakers = {key: step[speaker] for key, speaker in speakers.items()} if number else step
    return speakers


def label_keys(keys: Sequence[str], utt2spk: Sequence[str]) -> list[str]:
    """The speaker of each key, by `read_speakers`. A key without one is an error."""
    speakers = read_speakers(utt2spk)
    if missing := [key for key in dict.fromkeys(keys) if key not in speakers]:
        raise InputError(f"{utt2spk[0]}: no speaker for {some(missing)}")
    return [speakers[key] for key in keys]
