"""`python -m svtk` is the command line."""

from svtk.cli.main import main

main()
