"""Commands for systems and speaker stores."""

HEADING = "Systems, for everyday use"
STAGES = {
    "everyday": "verify",
    "store": "enroll identify list-speakers list-recordings rename-speaker remove-recording "
    "remove-speaker update-store",
    "conversations": "diarize search cluster audit-labels",
    "batch": "apply-system adapt-system calibrate-system train-system prepare-bundled-data",
    "packing": "pack-system pack-taylor-system pack-fsvm-system",
}
