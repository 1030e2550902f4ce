"""Commands: systems, for everyday use."""

HEADING = "Systems, for everyday use"
STAGES = {
    "verify": "verify",
    "store": "enroll identify list-speakers remove-speaker",
    "batch": "apply-system calibrate-system train-system prepare-bundled-data",
    "network": "extract-embeddings add-network check-network",
    "pack": "pack-system pack-taylor-system pack-fsvm-system",
}
