"""UBMs and their statistics as files: ours, and Kaldi's `final.dubm`."""

from dataclasses import replace
from typing import IO

import numpy as np

from svtk.errors import InputError
from svtk.gmm.model import Gmm
from svtk.gmm.statistics import Statistics
from svtk.io.model_file import Arrays, Foreign, Loaded, load_model, save_model
from svtk.io.provenance import Record, digest
from svtk.io.tables.objects import BINARY, encode_binary, read_binary, read_exactly, read_text, read_token


def read_diag_gmm(file: IO[bytes]) -> Gmm:
    """Read a GMM from an open file in the form of Kaldi's `final.dubm`, binary or text."""
    start = read_exactly(file, 2)
    binary = start == BINARY
    token = (b"" if binary else start) + read_token(file)
    if token not in (b"<DiagGMM>", b"<DiagGMMBegin>"):
        raise InputError(f"expected a Kaldi diagonal GMM, found {token!r}")
    parts = {}
    while (token := read_token(file)) not in (b"</DiagGMM>", b"<DiagGMMEnd>"):
        if token:
            parts[token] = (read_binary(file) if binary else read_text(file, b"")).astype(np.float64)
    weights, scaled, inverse = (parts.get(name) for name in (b"<WEIGHTS>", b"<MEANS_INVVARS>", b"<INV_VARS>"))
    if weights is None or scaled is None or inverse is None or scaled.shape != inverse.shape or not inverse.all():
        raise InputError("expected <WEIGHTS>, and <MEANS_INVVARS> and <INV_VARS> of one shape")
    return Gmm(weights, scaled / inverse, 1 / inverse)


def encode_diag_gmm(gmm: Gmm) -> bytes:
    """The GMM as the bytes of Kaldi's binary `final.dubm`, which rounds it to float32."""
    constants = np.log(gmm.weights) - 0.5 * (np.log(2 * np.pi * gmm.variances) + gmm.means**2 / gmm.variances).sum(1)
    parts = {
        b"<GCONSTS> ": constants,
        b"<WEIGHTS> ": gmm.weights,
        b"<MEANS_INVVARS> ": gmm.means / gmm.variances,
        b"<INV_VARS> ": 1 / gmm.variances,
    }
    body = b"".join(name + encode_binary(array.astype(np.float32)) for name, array in parts.items())
    return BINARY + b"<DiagGMM> " + body + b"</DiagGMM> "


_ARRAYS = "weights", "means", "variances"
FOREIGN = Foreign("ubm", b"<DiagGMM", lambda file: dict(vars(read_diag_gmm(file))), frozenset(_ARRAYS))


def ubm_digest(gmm: Gmm) -> str:
    """The name by which records know this UBM."""
    return digest(gmm.weights, gmm.means, gmm.variances)


def save_ubm(name: str, gmm: Gmm, front_end: dict | None) -> None:
    """Write the UBM, with the front end of its features if that is known."""
    save_model(name, "ubm", Record(front_end=front_end), weights=gmm.weights, means=gmm.means, variances=gmm.variances)


def load_ubm(name: str) -> Loaded[Gmm]:
    """Read a UBM from svtk's .npz, Kaldi's `final.dubm`, or an .npz of just its three arrays.

    The record that comes with it includes the UBM's digest.
    """
    ubm = load_model(name, "ubm", lambda a: Gmm(*(a[key].astype(np.float64) for key in _ARRAYS)), FOREIGN)
    return replace(ubm, record=replace(ubm.record, ubm=ubm_digest(ubm.model)))


def save_statistics(name: str, stats: Statistics, keys: list[str], record: Record) -> None:
    """Write one shard's sums, and the keys of the utterances that they cover."""
    save_model(name, "statistics", record, keys=keys, **vars(stats))


def load_statistics(name: str) -> Loaded[tuple[Statistics, list[str]]]:
    """Read what `save_statistics` wrote: a shard's sums, and the keys of the utterances that they cover."""

    def build(a: Arrays) -> tuple[Statistics, list[str]]:
        stats = Statistics(a["counts"], a["first"], a["second"], float(a["log_likelihood"]), int(a["frames"]))
        return stats, a["keys"].tolist()

    return load_model(name, "statistics", build)
