"""Commands: systems, for everyday use."""

HEADING = "Systems, for everyday use"
STAGES = {
    "verify": "verify",
    "batch": "apply-system calibrate-system train-system pack-system prepare-bundled-data",
}
