"""Removing documents, replies and whole jobs."""
