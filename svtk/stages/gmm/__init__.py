"""Stages for GMMs."""
