"""Stages for i-vectors."""
