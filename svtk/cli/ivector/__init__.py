"""Commands for i-vectors, ISV and JFA."""

HEADING = "I-vectors, ISV and JFA"
STAGES = {
    "extractor": "compute-ivector-stats train-ivector-extractor acc-ivector-stats update-ivector-extractor "
    "extract-ivectors",
    "factors": "train-isv train-jfa",
}
