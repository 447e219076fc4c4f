"""One request to a provider, and what comes back."""
