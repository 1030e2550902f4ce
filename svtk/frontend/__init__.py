"""Samples to feature frames."""
