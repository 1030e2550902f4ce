"""Commands: scores and results."""

HEADING = "Scores and results"
STAGES = {
    "combine": "normalise-scores fuse train-calibration apply-calibration merge-scores",
    "submissions": "write-submission read-submission",
    "evaluate": "eval-eer-dcf compare-systems",
    "report": "plot-det report",
}
