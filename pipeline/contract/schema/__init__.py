"""Reading and normalising JSON Schemas."""
