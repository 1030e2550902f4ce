"""NIST's partitions of the trials, which count equally in its costs from SRE16 on."""

import re
from collections.abc import Mapping

import numpy as np

from svtk.metrics.detection import Costs

FACTORS = "gender", "num_enroll_segs", "phone_num_match", "language", "source_type"
VAST_COSTS = Costs(1, 1, (0.05,))  # of SRE18's audio from video, which has no partitions


def _levels(conditions: Mapping[str, np.ndarray], factor: str) -> dict[str, np.ndarray]:
    """The masks of one column by value; "" is a flag's. Older data directories lack the names' punctuation."""
    parts = ((*name.lower().partition("="), mask) for name, mask in conditions.items())
    return {value: mask for name, _, value, mask in parts if re.sub(r"[\W_]", "", name) == factor.replace("_", "")}


def vast_trials(conditions: Mapping[str, np.ndarray]) -> np.ndarray | None:
    """The (N,) mask of SRE18's trials from video, if there are any."""
    return _levels(conditions, "data_source").get("vast")


def partition(conditions: Mapping[str, np.ndarray], targets: np.ndarray) -> tuple[np.ndarray | None, list[str]]:
    """Each trial's partition, or -1 if NIST leaves it out; and the FACTORS that the conditions have.

    A partition is one combination of the factors' values. Left out are nontargets from the model's own phone number,
    and trials from video. With no factor there are no partitions: None.
    """
    found = {factor: levels for factor in FACTORS if (levels := _levels(conditions, factor))}
    vast = vast_trials(conditions)
    if not found and vast is None:
        return None, []
    numbers = np.zeros(len(targets), np.int32)
    for levels in found.values():
        numbers *= len(levels) + 1
        for level, mask in enumerate(levels.values(), 1):
            numbers[mask] += level
    for value, mask in found.get("phone_num_match", {}).items():
        if value in ("", "y"):
            numbers[mask & ~targets] = -1
    if vast is not None:
        numbers[vast] = -1
    return numbers, list(found)


def equal_weights(partitions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(N,) weights, 1 / the count of the trial's class in its partition: an error rate is then a mean of partitions."""
    cells = 2 * partitions + targets
    return 1 / np.bincount(cells)[cells]
