"""Commands for speaker-embedding networks."""

HEADING = "Networks"
STAGES = {
    "systems": "make-system add-network",
    "embeddings": "extract-embeddings check-network",
    "training": "train-network train-detector",
    "quantisation": "quantise-network",
}
