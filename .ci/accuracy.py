"""Fails when a system's accuracy on LibriSRE has dropped. Usage: accuracy.py SRE_AND_TAYLOR_EXP FSVM_EXP"""

import sys

from svtk.io.trials import read_key, read_scores_of
from svtk.metrics.detection import Costs
from svtk.metrics.summary import summarise

# The highest EER (%) and raw minDCF allowed, on dev and on eval: docs/results.md's, with room for rounding to matter.
LIMITS = {
    "gmm-ubm": (10.5, 0.034, 8.4, 0.033),
    "kl-svm": (10.0, 0.033, 7.5, 0.0265),
    "final": (4.3, 0.014, 4.1, 0.011),
    "taylor-0": (16.5, 0.054, 14.5, 0.054),
    "taylor-1": (11.8, 0.040, 10.6, 0.032),
    "taylor-2": (12.3, 0.058, 11.8, 0.058),
    "taylor-3": (11.5, 0.043, 11.4, 0.041),
    "taylor-012": (10.3, 0.033, 8.6, 0.028),
    "taylor-0123": (10.1, 0.033, 8.6, 0.029),
    "svm": (8.6, 0.028, 6.8, 0.024),
    "fsvm": (8.5, 0.028, 6.8, 0.024),
    "fsvm-contaminated": (9.3, 0.030, 7.1, 0.026),
}

faults = []
for system, limits in LIMITS.items():
    exp = sys.argv[2 if system.startswith(("svm", "fsvm")) else 1]
    for name, (eer, dcf) in (("dev", limits[:2]), ("eval", limits[2:])):
        key, targets = read_key(f"{exp}/data/{name}/trials")
        found = summarise(read_scores_of(f"{exp}/scores/{name}/{system}", key), targets, Costs())
        print(line := f"{system} on {name}: EER {found['eer_percent']:.2f}%, minDCF {found['min_dcf_raw']:.4f}")
        if found["eer_percent"] > eer or found["min_dcf_raw"] > dcf:
            faults.append(f"{line}; expected at most {eer} and {dcf}")
        if system == "final" and (
            found["act_dcf"] > 1.2 * found["min_dcf"] or found["cllr"] > found["min_cllr"] + 0.05
        ):
            faults.append(f"final on {name} is badly calibrated: {found}")
sys.exit("\n".join(faults) or None)
