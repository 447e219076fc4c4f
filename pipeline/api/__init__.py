"""The Python API, and the operations that it shares with the command line."""
