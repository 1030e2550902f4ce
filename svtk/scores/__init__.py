"""Trials, and what happens to their scores: normalisation, fusion and calibration."""
