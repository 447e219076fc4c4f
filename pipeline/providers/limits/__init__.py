"""Keeping within a quota."""
