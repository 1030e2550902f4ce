"""Altered copies of audio, to train and calibrate on: recorded, seeded transforms."""
