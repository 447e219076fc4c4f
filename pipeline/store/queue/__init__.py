"""Every write to our tables."""
