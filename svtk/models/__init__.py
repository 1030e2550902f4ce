"""Each kind of model as a file."""
