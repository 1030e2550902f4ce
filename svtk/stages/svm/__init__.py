"""Stages for SVMs."""
