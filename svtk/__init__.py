"""Speaker verification with GMMs, supervectors and SVMs."""

__version__ = "0.1.0"
