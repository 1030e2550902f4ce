"""The `svtk` command. Each stage loads its inputs, calls the numerics and writes the result."""
