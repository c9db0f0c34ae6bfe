"""What an expression means: the world that it is read in, the matcher, geometry, unknown values and paths."""
