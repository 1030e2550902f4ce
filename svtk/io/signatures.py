"""Telling audio, models and speaker stores by their content, so that a mistyped output cannot cost one of them."""

import re
import zipfile
from contextlib import suppress

# Patterns for the first bytes of each audio format. None fits the start of a list or a table, whatever its ids.
AUDIO = {
    "sphere": rb"NIST_1A\s+\d+\s",
    "wav": rb"RIFF....WAVE",
    "big-endian wav": rb"RIFX....WAVE",
    "aiff": rb"FORM....AIF[FC]",
    "caf": rb"caff\0",
    "au": rb"\.snd\0",
    "little-endian au": rb"dns\....\0",
    "rf64": rb"RF64....WAVE",
    "w64": rb"riff\.\x91",
    "ogg": rb"OggS\0",
    "flac": rb"fLaC[\0\x80]",
    "mp4": rb"(\0...(ftyp|moov|wide)|....mdat)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "asf": rb"\x30\x26\xb2\x75",
    "amr": rb"#!AMR",
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "mp3": rb"\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd]",
    "tagged": rb"ID3[\2-\4]\0",
}
_MODEL = "a model of the kind {}"
_SIGNATURES = {
    "audio": b"|".join(AUDIO.values()),
    "a speaker store or another database": rb"SQLite format 3\0",
    "a system's manifest": rb'\{\s*"format_version": \d+,.*"sha256": \{',
    "an ONNX model": rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a]",  # the format's version, and the next field's tag
    _MODEL.format("ubm"): rb"(\0B)?<DiagGMM",
    _MODEL.format("plda"): rb"(\0B)?<Plda>",
    "one of Kaldi's models": rb"\0B(<\w+>|[FD][MV]) ",
}
_HEAD_BYTES = 256


def _npz_contents(path: str) -> str | None:
    import numpy as np  # the commands that only steer jobs start without it

    with suppress(zipfile.BadZipFile, ValueError, EOFError), np.load(path, allow_pickle=False) as archive:
        if {"format_version", "kind"} <= set(archive.files):
            return _MODEL.format(archive["kind"])
        if {"weights", "means", "variances"} == set(archive.files):
            return _MODEL.format("ubm")
        if any(name.startswith("system.branches.") for name in archive.files):
            return "a system's arrays"
    return None


def protected_contents(path: str) -> str | None:
    """What the file holds, in words, if it is audio, a model or a store. Otherwise, or with no such file, None.

    A model has the same words in each of its forms.
    """
    try:
        with open(path, "rb") as file:
            head = file.read(_HEAD_BYTES)
    except FileNotFoundError:
        return None
    if head.startswith(b"PK\3\4"):
        return _npz_contents(path)
    return next((words for words, pattern in _SIGNATURES.items() if re.match(pattern, head, re.DOTALL)), None)
