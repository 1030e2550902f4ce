"""Fixed-length vectors for an utterance, and linear maps of them."""
