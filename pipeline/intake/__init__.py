"""Documents in: reading sources, and storing their rows under a version of the job."""
