"""Removing documents, old replies and whole jobs."""
