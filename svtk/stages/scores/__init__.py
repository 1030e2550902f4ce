"""Stages for scoring trials, and combining and measuring the scores."""
