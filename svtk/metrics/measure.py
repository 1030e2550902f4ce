"""The library's one call for measuring scores."""

import os
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from svtk.errors import InputError
from svtk.io.trials import read_full_key, read_scores_of
from svtk.metrics.detection import PRESETS, Costs
from svtk.metrics.partitions import partition
from svtk.metrics.summary import Truth, summarise

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Measures:
    """How well scores tell targets from nontargets. A threshold accepts the scores at or above it."""

    eer_percent: float  # the equal error rate
    eer_threshold: float  # the threshold at which misses and false accepts are equally frequent
    min_dcf: float  # the lowest detection cost, normalised so that 1 is no better than a fixed decision
    min_dcf_threshold: float  # the threshold that gives that cost
    act_dcf: float  # the normalised cost at `threshold`; like `cllr`, it reads the scores as LLRs
    threshold: float  # the Bayes threshold log(Cfa (1 - Pt) / (Cmiss Pt)), for the first prior
    cllr: float  # the cross-entropy of the scores as LLRs, in bits
    min_cllr: float  # `cllr` after the best monotonic calibration
    false_accept_threshold: float  # the lowest threshold that keeps false accepts within the rate asked for
    miss_percent: float  # the share of targets that `false_accept_threshold` rejects
    targets: int  # the number of target trials
    nontargets: int  # the number of nontarget trials


def _arrays(scores: ArrayLike, labels: ArrayLike) -> tuple[np.ndarray, Truth]:
    values, truth = np.asarray(scores, np.float64), np.asarray(labels)
    if values.ndim != 1 or values.shape != truth.shape:
        raise InputError(f"expected (N,) scores and (N,) labels, found the shapes {values.shape} and {truth.shape}")
    if not np.isfinite(values).all():
        raise InputError("expected finite scores, found NaN or infinity")
    yes, no = ("target", "nontarget") if truth.size and isinstance(truth[0], str) else (1, 0)
    if len(odd := truth[(truth != yes) & (truth != no)]):
        raise InputError(f"expected the labels True and False, 1 and 0, or target and nontarget, found {odd[0]}")
    return values, Truth(truth == yes)


def measure(
    scores: ArrayLike | Path, labels: ArrayLike | Path, *, costs: str | Costs = "sre08", false_accept_rate: float = 0.01
) -> Measures:
    """Measure (N,) scores against (N,) labels, or a score file against a key, as `svtk eval-eer-dcf` does.

    A label is true or 1 for a target. `costs` is a Costs or one of the presets sre08, sre10, sre16, sre18, voxceleb and
    voxsrc. `false_accept_rate` is a share of the nontargets, so 0.01 is 1%. NIST's partitions come from a key's
    columns, so arrays have none.
    """
    if isinstance(costs, str):
        if costs not in PRESETS:
            raise InputError(f"expected the costs {', '.join(PRESETS)}, found {costs!r}")
        costs = PRESETS[costs]
    if not 0 < false_accept_rate < 1:
        raise InputError(f"expected a false-accept rate between 0 and 1, found {false_accept_rate}")
    if isinstance(scores, str | os.PathLike) and isinstance(labels, str | os.PathLike):
        trials, targets, conditions = read_full_key(os.fspath(labels))
        truth = Truth(targets, partitions=partition(conditions, targets)[0] if costs.partitioned else None)
        values, truth = truth.counted(read_scores_of(os.fspath(scores), trials))
    elif isinstance(scores, str | os.PathLike) or isinstance(labels, str | os.PathLike):
        raise InputError("expected two arrays or two paths, found one of each")
    else:
        values, truth = _arrays(scores, labels)
    figures = summarise(values, truth.targets, costs, weights=truth.weights(), false_accept_rates=[false_accept_rate])
    point = figures["at_false_accept_rates"][0]
    figures |= {"false_accept_threshold": point["threshold"], "miss_percent": point["miss_percent"]}
    return Measures(**{field.name: figures[field.name] for field in fields(Measures)})
