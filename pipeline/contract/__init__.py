"""Schemas, parsing, mending and validation, free of I/O."""
