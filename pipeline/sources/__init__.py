"""Documents from files, queries and Python rows."""
