"""A job as its author writes it, and as it is compiled for use."""
