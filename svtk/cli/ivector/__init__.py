"""Commands for i-vectors."""

HEADING = "I-vectors"
STAGES = {
    "extractor": "compute-ivector-stats train-ivector-extractor acc-ivector-stats update-ivector-extractor "
    "extract-ivectors"
}
