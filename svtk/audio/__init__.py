"""Audio files and lists of them, to samples."""
