"""Stages for files and tables of any kind."""
