"""Each provider's subset of JSON Schema, and translation into it."""
