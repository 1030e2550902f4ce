"""What the stages on score files do: combining, measuring and submitting."""
