"""Documents from a SQL query."""
