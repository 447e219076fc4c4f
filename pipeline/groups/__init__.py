"""Themes and entities: one stable id for the many ways in which records spell one thing."""
