"""The typed views for database consumers."""
