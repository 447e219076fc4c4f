"""The Python API. `Pipeline` has a method for every command."""
