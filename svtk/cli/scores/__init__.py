"""Commands for scoring trials, and combining and measuring the scores."""

HEADING = "Scores and results"
STAGES = {
    "scoring": "score",
    "combining": "normalise-scores fuse train-calibration apply-calibration merge-scores",
    "submissions": "write-submission read-submission",
    "evaluation": "eval-eer-dcf compare-systems eval-der",
    "report": "plot-det plot-calibration report",
}
