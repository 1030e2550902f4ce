"""Stages for speaker-embedding networks."""
