"""Stages for speech labels and augmented audio."""
