"""Fails when a system's accuracy on LibriSRE has dropped. Its argument is the folder of .ci/run's experiments."""

import sys

from svtk.io.trials import read_key, read_scores_of
from svtk.metrics.detection import Costs
from svtk.metrics.summary import summarise

# The highest EER (%) and raw minDCF allowed, on dev and on eval: docs/results.md's, with room for rounding to matter.
LIMITS = {
    "gmm-ubm": (10.5, 0.034, 8.4, 0.033),
    "kl-svm": (10.0, 0.033, 7.5, 0.0265),
    "final": (4.1, 0.0132, 4.1, 0.010),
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
# Likewise the most that the dev EER may move, in points, when dev comes in another form.
FORMS = {
    "kaldi": {"gmm-ubm": 0.01, "kl-svm": 0.01},
    "sphere": {"gmm-ubm": 0.7, "kl-svm": 0.7, "final": 0.45},
}


def measure(exp: str, name: str, system: str) -> dict:
    key, targets = read_key(f"{sys.argv[1]}/{exp}/data/{name}/trials")
    return summarise(read_scores_of(f"{sys.argv[1]}/{exp}/scores/{name}/{system}", key), targets, Costs())


faults = []
for system, limits in LIMITS.items():
    exp = "fsvm" if system.startswith(("svm", "fsvm")) else "exp"
    for name, (eer, dcf) in (("dev", limits[:2]), ("eval", limits[2:])):
        found = measure(exp, name, system)
        print(line := f"{system} on {name}: EER {found['eer_percent']:.2f}%, minDCF {found['min_dcf_raw']:.4f}")
        if found["eer_percent"] > eer or found["min_dcf_raw"] > dcf:
            faults.append(f"{line}; expected at most {eer} and {dcf}")
        if system == "final" and (
            found["act_dcf"] > 1.2 * found["min_dcf"] or found["cllr"] > found["min_cllr"] + 0.05
        ):
            faults.append(f"final on {name} is badly calibrated: {found}")
for form, allowed in FORMS.items():
    for system, most in allowed.items():
        change = measure(form, "dev", system)["eer_percent"] - measure("exp", "dev", system)["eer_percent"]
        print(line := f"{system} on dev as {form}: EER {change:+.2f} points")
        if abs(change) > most:
            faults.append(f"{line}; expected at most {most}")
sys.exit("\n".join(faults) or None)
