"""Random numbers that belong to an item, so that order and sharding cannot change them."""

import hashlib

import numpy as np


def generator(seed: int, key: str) -> "np.random.Generator":
    """The same stream for the same seed and key."""
    return np.random.default_rng([seed, int.from_bytes(hashlib.sha256(key.encode()).digest()[:8])])
