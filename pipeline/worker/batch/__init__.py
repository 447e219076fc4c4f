"""Working through the queue with a provider's batch API."""
