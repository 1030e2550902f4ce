"""PLDA models as files: ours, and Kaldi's `plda`."""

from dataclasses import replace
from typing import IO

import numpy as np

from svtk.backend.plda import Plda
from svtk.errors import InputError
from svtk.io.files import open_output
from svtk.io.model_file import Arrays, Foreign, Loaded, load_model, save_model
from svtk.io.provenance import Record
from svtk.io.tables.objects import BINARY, encode_binary, read_binary, read_exactly, read_text, read_token

_ARRAYS = "mean", "basis", "psi"


def _read_kaldi(file: IO[bytes]) -> Arrays:
    start = read_exactly(file, 2)
    binary = start == BINARY
    if (token := (b"" if binary else start) + read_token(file)) != b"<Plda>":
        raise InputError(f"expected a Kaldi PLDA model, found {token!r}")
    return {name: read_binary(file) if binary else read_text(file, b"") for name in _ARRAYS}


FOREIGN = Foreign("plda", b"<Plda>", _read_kaldi)


def save_plda(name: str, plda: Plda, record: Record) -> None:
    """Write the model, with the record of the vectors that it was trained on."""
    save_model(name, "plda", record, **vars(plda))


def save_kaldi_plda(name: str, plda: Plda) -> None:
    """Write Kaldi's binary `plda`, which holds the same numbers and no record."""
    body = b"".join(encode_binary(getattr(plda, key).astype(np.float64)) for key in _ARRAYS)
    with open_output(name) as file:
        file.write(BINARY + b"<Plda> " + body + b"</Plda> ")


def load_plda_and_form(name: str) -> tuple[Loaded[Plda], bool]:
    """What `load_plda` returns, and whether the file was in Kaldi's form."""
    is_kaldi = False

    def read_kaldi(file: IO[bytes]) -> Arrays:
        nonlocal is_kaldi
        is_kaldi = True
        return _read_kaldi(file)

    def build(arrays: Arrays) -> Plda:
        return Plda(*(arrays[key].astype(np.float64) for key in _ARRAYS))

    return load_model(name, "plda", build, replace(FOREIGN, read=read_kaldi)), is_kaldi


def load_plda(name: str) -> Loaded[Plda]:
    """Read a PLDA model and its record from svtk's .npz, or from Kaldi's `plda` in binary or text."""
    return load_plda_and_form(name)[0]
