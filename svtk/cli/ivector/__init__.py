"""Commands: speech labels, augmentation, i-vectors and PLDA."""

HEADING = "Speech labels, augmentation, i-vectors and PLDA"
STAGES: dict[str, str] = {}
