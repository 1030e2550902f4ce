"""Fails when a system's accuracy on LibriSRE has dropped. Usage: accuracy.py RUN EXP, as in accuracy.sh."""

import sys
from pathlib import Path

import svtk

# The highest EER (%) and raw minDCF allowed, on dev and on eval: those measured, with room for rounding to matter.
LIMITS = {
    "sre": {
        "gmm-ubm": (10.5, 0.034, 8.4, 0.033),
        "kl-svm": (10.0, 0.033, 7.5, 0.0265),
        "final": (4.1, 0.014, 4.3, 0.0115),
    },
    "ivector": {"ivector-cosine": (8.02, 0.029, 7.24, 0.026), "ivector-plda": (9.7, 0.038, 7.5, 0.028)},
    "taylor": {
        "taylor-0": (16.5, 0.054, 14.5, 0.054),
        "taylor-1": (11.8, 0.040, 10.6, 0.032),
        "taylor-2": (12.3, 0.058, 11.8, 0.058),
        "taylor-3": (11.5, 0.043, 11.4, 0.041),
        "taylor-012": (10.3, 0.033, 8.6, 0.028),
        "taylor-0123": (10.1, 0.033, 8.6, 0.029),
    },
    "fsvm": {
        "svm": (8.6, 0.028, 6.8, 0.024),
        "fsvm": (8.5, 0.028, 6.8, 0.024),
        "fsvm-contaminated": (9.3, 0.030, 7.1, 0.026),
    },
    "sphere": {"gmm-ubm": (10.7, 0.036, 8.4, 0.033), "kl-svm": (10.2, 0.035, 7.5, 0.0265)},
}
LIMITS["kaldi"] = {system: LIMITS["sre"][system] for system in LIMITS["sphere"]}

run, exp, faults = sys.argv[1], Path(sys.argv[2]), []
for system, limits in LIMITS[run].items():
    for name, (eer, dcf) in (("dev", limits[:2]), ("eval", limits[2:])):
        found = svtk.measure(exp / "scores" / name / system, exp / "data" / name / "trials")
        raw = found.min_dcf / 10  # Cmiss Ptarget is 0.1
        print(line := f"{run}: {system} on {name}: EER {found.eer_percent:.2f}%, raw minDCF {raw:.4f}")
        if found.eer_percent > eer or raw > dcf:
            faults.append(f"{line}; expected at most {eer} and {dcf}")
        if system == "final" and (found.act_dcf > 1.2 * found.min_dcf or found.cllr > found.min_cllr + 0.05):
            faults.append(f"final on {name} is badly calibrated: {found}")
sys.exit("\n".join(faults) or None)
