"""The commands. Each parses, calls one method of `Pipeline`, and prints."""
