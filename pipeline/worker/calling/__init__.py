"""Taking one request to a model, through limits, budgets and faults."""
