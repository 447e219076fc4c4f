"""One HTML page about a job: what became of its documents, and at what cost."""
