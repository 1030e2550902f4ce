"""What each stage does to tables and models, with no command line in it."""
