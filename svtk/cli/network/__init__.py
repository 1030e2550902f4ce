"""Commands for speaker-embedding networks."""

HEADING = "Networks"
STAGES = {"embeddings": "extract-embeddings add-network check-network", "training": "train-network train-detector"}
