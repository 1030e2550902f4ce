"""Saying what any file that svtk reads or writes holds."""

import os
import re
import zipfile
from collections import Counter
from contextlib import suppress
from typing import Any

from svtk.io.columns import LABELS
from svtk.io.files import open_input
from svtk.io.model_file import ZIP_MAGIC, load_arrays
from svtk.io.tables.reading import Table
from svtk.io.text import read_lines
from svtk.io.trials import read_scores
from svtk.models import plda, ubm
from svtk.models.svms import load_svms_and_settings
from svtk.stages.inputs import entries

_FOREIGN = ubm.FOREIGN, plda.FOREIGN


def _describe_table(specifier: str) -> dict[str, Any]:
    table = Table(specifier, ragged=True)
    shapes = {key: array.shape for key, array in entries(table, "entries")}
    rows = [shape[0] if len(shape) == 2 else 1 for shape in shapes.values()]
    facts = {"entries": len(shapes), "first_key": next(iter(shapes), None), "rows": sum(rows)}
    facts |= {"fewest_rows": min(rows, default=0), "columns": sorted({shape[-1] for shape in shapes.values()})[:5]}
    return {"kind": "table with no provenance record"} | (table.record.to_json() if table.record.kind else {}) | facts


def _is_table(npz: str) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(npz) as archive:
        names = {member.removesuffix(".npy") for member in archive.namelist()}
        return "format_version" not in names and all(names != form.bare for form in _FOREIGN)
    return False


def _describe_model(name: str) -> dict[str, Any]:
    kind, record, arrays = load_arrays(name, *_FOREIGN)
    facts = {key: array.tolist() if array.size < 5 else f"{array.dtype} {array.shape}" for key, array in arrays.items()}
    if kind == "ubm":
        record = ubm.load_ubm(name).record
    elif kind == "svms":
        loaded, facts["settings"] = load_svms_and_settings(name)
        facts["mean_support_vectors"] = float(loaded.model.support_counts.mean())
    return record.to_json() | {"kind": kind} | facts


def _describe_list(name: str) -> dict[str, Any]:
    widths, last, first = Counter[int](), "", ""
    for _, line in read_lines(name):
        widths[len(fields := line.split())] += 1
        first, last = first or line, fields[-1]
    facts = {"kind": "text", "lines": widths.total(), "first_line": first[:200]}
    if set(widths) == {3} and last.lower() in LABELS:
        return facts | {"kind": "trials"}
    try:
        trials, scores = read_scores(name)
        return facts | {"kind": "scores", "models": len(trials.models), "lowest": scores.min(), "highest": scores.max()}
    except ValueError:
        return facts


def describe(name: str) -> dict[str, Any]:
    """Facts about a table, model, store, list, plot or folder, with its `kind`. A table is checked by reading it."""
    if not os.path.exists(name) and name.startswith(("ark", "scp", "npz")) and ":" in name:
        return _describe_table(name)
    if os.path.isfile(os.path.join(name, "system.json")):
        from svtk.system.folder import load_system

        return load_system(name).describe()
    if os.path.isdir(name):
        from svtk.corpus.dataset import load_data_dir

        data = load_data_dir(name, need_audio=False)
        counts = {"utterances": len(data.utterance_ids()), "models": len(data.models), "trials": len(data.trials or ())}
        return {"kind": "data directory", **counts, "labelled": data.targets is not None}
    with open_input(name) as file:
        start = file.read(8192)
    if start.startswith(b"SQLite format 3\0"):
        from svtk.system.store.store import Store

        return Store(name).describe()
    if start.startswith(ZIP_MAGIC) and _is_table(name):
        return _describe_table(f"npz:{name}")
    if start.startswith(ZIP_MAGIC) or any(form.token in start[:16] for form in _FOREIGN):
        return _describe_model(name)
    for mark, kind in (
        (b"\x89PNG", "PNG plot"),
        (b"%PDF", "PDF plot"),
        (b"<?xml", "SVG plot"),
        (b"<!DOCTYPE html", "report"),
    ):
        if start.startswith(mark):
            return {"kind": kind, "bytes": os.path.getsize(name)}
    if start.startswith((b"\v", b"{")):
        return _describe_table(f"ark:{name}") if start[:1] == b"\v" else _describe_list(name) | {"kind": "JSON"}
    second = b"".join(start.split(None, 2)[1:2])
    if second.startswith((b"\0B", b"[")):
        return _describe_table(f"ark:{name}")
    if re.fullmatch(rb"\S+\s.*(:\d+|\.npy)\s*", start.partition(b"\n")[0]):
        return _describe_table(f"scp:{name}")
    return _describe_list(name)
