"""Kaldi's archives and indexes."""
