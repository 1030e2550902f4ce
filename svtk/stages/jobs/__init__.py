"""Stages for running recipes and their jobs."""
