"""Commands for GMMs."""

HEADING = "GMMs"
STAGES = {"training": "train-ubm acc-ubm-stats update-ubm convert-ubm map-adapt"}
