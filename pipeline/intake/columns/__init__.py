"""Finding the columns of an input, and reading their dates."""
