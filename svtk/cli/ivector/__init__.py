"""Commands: speech labels, augmentation, i-vectors and PLDA."""

HEADING = "Speech labels, augmentation, i-vectors and PLDA"
STAGES = {
    "audio": "detect-speech augment-data",
    "extractor": "compute-ivector-stats train-ivector-extractor acc-ivector-stats update-ivector-extractor "
    "extract-ivectors",
    "plda": "train-whitening train-plda adapt-plda convert-plda",
}
