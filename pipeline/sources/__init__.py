"""Files and SQL in; exports out."""
