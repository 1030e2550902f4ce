"""i-vectors: the total-variability model and its training."""
