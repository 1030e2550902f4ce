"""Errors and calibration by condition and by duration, from trials with calibrated ratios."""

from typing import NamedTuple

import numpy as np

from svtk.errors import InputError
from svtk.io.text import read_lines
from svtk.metrics.detection import Costs
from svtk.metrics.summary import Figures, Truth, assess, errors_at
from svtk.report.text import ERROR_NAMES, NAMES, Grid, with_interval

SECONDS = (2, 4, 8, 16, 32)  # the edges between bands of duration
Tables = dict[str, dict[str, Figures]]  # the heading of a table's first column -> each row's name -> its figures
_COLUMNS = {name: NAMES[name] for name in ("eer_percent", "cllr", "min_cllr")} | ERROR_NAMES


class ConditionTrials(NamedTuple):
    """(N,) arrays: the columns of conditions.tsv."""

    condition: np.ndarray
    enroll_seconds: np.ndarray
    test_seconds: np.ndarray
    target: np.ndarray
    llr: np.ndarray


def read_condition_trials(path: str) -> ConditionTrials:
    """A tab-separated file whose header names ConditionTrials' fields."""
    rows, wanted = (line for _, line in read_lines(path)), ConditionTrials._fields
    try:
        header = next(rows, "").split("\t")
        kinds = np.dtype([(name, object if name == "condition" else float) for name in wanted])
        table = np.loadtxt(rows, kinds, None, "\t", usecols=list(map(header.index, wanted)), ndmin=1, quotechar='"')
    except ValueError as error:
        raise InputError(f"{path}: expected the columns {', '.join(wanted)}: {error}") from None
    if not np.isfinite(table["llr"]).all():
        raise InputError(f"{path}: expected a finite value in every cell")
    return ConditionTrials(*(table[name] for name in wanted))


def _figures(llr: np.ndarray, targets: np.ndarray, costs: Costs) -> Figures:
    return assess(llr, Truth(targets), costs)[0] | errors_at(llr, targets, costs.thresholds()[0])


def _bands(seconds: np.ndarray) -> dict[str, np.ndarray]:
    names = [f"under {SECONDS[0]}", *map("{} to {}".format, SECONDS, SECONDS[1:]), f"{SECONDS[-1]} or more"]
    band = np.searchsorted(SECONDS, np.asarray(seconds, float), "right")
    return {name: band == number for number, name in enumerate(names)}


def condition_rows(
    condition: np.ndarray,
    enroll_seconds: np.ndarray,
    test_seconds: np.ndarray,
    target: np.ndarray,
    llr: np.ndarray,
    costs: Costs,
) -> Tables:
    """The figures of N trials by condition, by the test's seconds and by the enrolment's.

    Beside summarise's keys, each row has miss_percent and false_accept_percent at the costs' threshold. A row with one
    class has only its counts and the one error that it can have.
    """
    names, targets, ratios = np.asarray(condition, object), np.asarray(target) == 1, np.asarray(llr, float)
    order = list(dict.fromkeys(names))
    families = [name.partition(":")[0] for name in order]  # so that "shared: room" stands beside "shared: noise"
    order.sort(key=lambda name: (families.index(name.partition(":")[0]), name))
    groups = {
        "Condition": {name: names == name for name in order},
        "Test seconds": _bands(test_seconds),
        "Enrolment seconds": _bands(enroll_seconds),
    }
    return {
        heading: {name: _figures(ratios[mask], targets[mask], costs) for name, mask in masks.items() if mask.any()}
        for heading, masks in groups.items()
    }


def condition_grids(tables: Tables, costs: Costs) -> list[Grid]:
    """condition_rows' tables, for people."""
    note = (
        "These are the trials that calibration made from dev, most of them cropped or altered. Seconds are of speech. "
        f"Errors are at the threshold {costs.thresholds()[0]:.3g}. Cllr above minCllr is what miscalibration costs."
    )
    grids: list[Grid] = []
    for heading, table in tables.items():
        rows = [[heading, *_COLUMNS.values(), "targets", "nontargets"]]
        for name, figures in table.items():
            counts = str(figures["targets"]), str(figures["nontargets"])
            rows.append([name, *(with_interval(figures, column) for column in _COLUMNS), *counts])
        grids.append(Grid(f"Errors and calibration by {heading.lower()}", "" if grids else note, rows))
    return grids
