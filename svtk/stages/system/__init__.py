"""Stages for systems and speaker stores."""
