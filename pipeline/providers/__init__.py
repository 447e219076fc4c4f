"""Wire formats, capabilities, error classes, limits, prices and the embedded model."""
