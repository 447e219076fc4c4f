"""Cutting long documents, and merging their records."""
