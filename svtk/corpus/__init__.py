"""Corpora as users have them: NIST lists, Kaldi directories, folders of recordings."""
