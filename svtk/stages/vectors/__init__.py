"""Stages for supervectors, projections and PLDA."""
