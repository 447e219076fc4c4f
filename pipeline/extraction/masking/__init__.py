"""Identifiers become placeholders on the way to a model, and are restored on the way back."""
