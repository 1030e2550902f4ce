"""Measuring score files against a key."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svtk.errors import InputError, located
from svtk.io.text import read_map
from svtk.io.trials import read_conditions, read_full_key, read_scores_of
from svtk.metrics.bootstrap import MIN_SPEAKERS, target_speakers
from svtk.metrics.detection import Costs, require_both_classes
from svtk.metrics.partitions import FACTORS, VAST_COSTS, partition, vast_trials
from svtk.metrics.speakers import find_speakers
from svtk.metrics.summary import Figures, Truth, assess, differences, draws_for
from svtk.trials import Trials

Masks = dict[str, np.ndarray]
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LabelledTrials:
    """A key, with all that the costs, the intervals and the breakdowns need."""

    trials: Trials
    truth: Truth
    sexes: Masks
    conditions: Masks  # to break the figures down by
    factors: list[str]  # of NIST's partitions
    vast: np.ndarray | None  # SRE18's trials from video, if the costs are NIST's

    def why_no_intervals(self) -> str | None:
        """None if the speakers allow a bootstrap."""
        if self.truth.speakers is None:
            return (
                "neither the ids nor the key show which recordings are one speaker's, and a bootstrap over trials "
                "would be far too narrow: give --utt2spk"
            )
        found = target_speakers(self.truth.speakers, self.truth.targets)
        few = f"a bootstrap needs at least {MIN_SPEAKERS} speakers with target trials, found {found}"
        return few if found < MIN_SPEAKERS else None


def read_labelled(
    key: str,
    costs: Costs,
    *,
    speakers: bool = False,
    spk2gender: str | None = None,
    conditions: str | None = None,
    utt2spk: str | None = None,
) -> LabelledTrials:
    """Read a key and the lists about it. `conditions` may be the key itself; `speakers` are needed for intervals."""
    trials, targets, metadata = read_full_key(key)
    with located(key):
        require_both_classes(targets)
    sexes, listed = {}, {}
    if spk2gender:
        from svtk.corpus.dataset import masks_by_sex  # it loads the audio libraries

        sexes = masks_by_sex(spk2gender, trials)
    if conditions:
        listed = (
            metadata if os.path.realpath(conditions) == os.path.realpath(key) else read_conditions(conditions, trials)
        )
    known = metadata | listed | {f"gender={sex}": mask for sex, mask in sexes.items()} if costs.partitioned else {}
    partitions, factors = partition(known, targets)
    if costs.partitioned and partitions is None:
        log.warning("%s: found none of NIST's partitions (%s), so all trials count alike", key, ", ".join(FACTORS))
    speaker_of = read_map(utt2spk) if utt2spk else None
    with located(utt2spk):
        truth = Truth(targets, find_speakers(trials, targets, speaker_of) if speakers else None, partitions)
    return LabelledTrials(trials, truth, sexes, listed, factors, vast_trials(known))


def evaluate(
    key: LabelledTrials,
    scores: str,
    costs: Costs,
    *,
    bootstrap: int = 0,
    seed: int = 0,
    false_accept_rates: Sequence[float] = (0.01,),
    threshold: float | None = None,
) -> Figures:
    """The figures of a score file, pooled and broken down, under the keys that docs/reference/metrics.md lists."""
    values = read_scores_of(scores, key.trials)
    if bootstrap and (cause := key.why_no_intervals()):
        log.warning("no intervals: %s", cause)

    def figures(mask: np.ndarray | None, truth: Truth = key.truth, costs: Costs = costs) -> Figures:
        return assess(
            values, truth, costs, mask, bootstrap=bootstrap, seed=seed, false_accept_rates=false_accept_rates,
            threshold=threshold,
        )[0]  # fmt: skip

    result = figures(None)
    if "eer_percent" not in result:
        raise InputError(
            f"expected both classes among the trials that NIST's costs count, found {result['targets']} targets and "
            f"{result['nontargets']} nontargets; for SRE18's VAST trials alone, give --costs voxsrc"
        )
    if result["eer_percent"] > 50:
        log.warning("%s: the EER is over 50%%, so the sign looks reversed: targets must score higher", scores)
    for group, masks in (("by_sex", key.sexes), ("by_condition", key.conditions)):
        if masks:
            result[group] = {name: figures(mask) for name, mask in masks.items()}
    if key.vast is not None:
        result["vast"] = figures(key.vast, replace(key.truth, partitions=None), VAST_COSTS)
        if "act_dcf" in result["vast"]:
            result["primary_cost"] = (result["act_dcf"] + result["vast"]["act_dcf"]) / 2
    if key.truth.speakers and "speakers" in result:
        result["speakers_from"] = key.truth.speakers.source
    if key.factors:
        result["partitioned_by"] = key.factors
    return result | {"costs": {"c_miss": costs.miss, "c_fa": costs.false_alarm, "p_target": costs.priors}}


def compare(
    key: LabelledTrials,
    systems: Sequence[str],
    baseline: str,
    costs: Costs,
    bootstrap: int | None = None,
    seed: int = 0,
) -> tuple[list[Figures], list[Figures]]:
    """The figures of each score file and last the baseline's; and each system's `differences` from the baseline."""
    bootstrap = draws_for(len(systems), bootstrap)
    measured = []
    for name in (*systems, baseline):
        figures, draws = assess(read_scores_of(name, key.trials), key.truth, costs, bootstrap=bootstrap, seed=seed)
        if draws is None:
            raise InputError(key.why_no_intervals() or "too few of the trials count for a bootstrap")
        measured.append((figures, draws))
    return [figures for figures, _ in measured], differences(measured[:-1], measured[-1])


def system_names(scores: Sequence[str], labels: Sequence[str] = ()) -> Sequence[str]:
    """What tables and plots call score files: the user's labels, else the files' names, or paths if those repeat."""
    names = [os.path.basename(path) for path in scores]
    if labels and not len(set(labels)) == len(labels) == len(scores):
        raise InputError(f"expected {len(scores)} different labels, found {list(labels)}")
    return labels or (names if len(set(names)) == len(names) else scores)
