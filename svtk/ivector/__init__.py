"""Factor analysis of supervectors: i-vectors, ISV and JFA, and their training."""
