"""Stages for features."""
