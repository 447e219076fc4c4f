"""Every option, declared once. Keywords, flags and variables derive from these models."""
