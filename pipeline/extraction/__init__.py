"""Jobs and the rules of a conversation, free of I/O."""
