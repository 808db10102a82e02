"""Each kind of file as a grid of cells."""
