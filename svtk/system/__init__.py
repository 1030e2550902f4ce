"""A system: branches and a calibration, from audio to a decision."""
