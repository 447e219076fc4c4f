"""Tying a record's quotes to the text."""
