"""Commands for speech labels and augmented audio."""

HEADING = "Speech labels and augmentation"
STAGES = {"speech": "detect-speech", "augmentation": "augment-data"}
