"""Commands: systems, for everyday use."""

HEADING = "Systems, for everyday use"
STAGES = {
    "verify": "verify pack-system",
}
