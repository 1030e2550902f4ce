"""Commands for features."""

HEADING = "Features"
STAGES = {"extraction": "extract-features contaminate"}
