"""Themes and entities: grouping a field's values, and counting the groups."""
