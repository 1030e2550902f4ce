"""Stages for i-vectors, ISV and JFA."""
