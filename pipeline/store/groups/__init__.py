"""The tables of groups: settings, values, vectors and names."""
