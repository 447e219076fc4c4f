"""Several short documents in one call."""
