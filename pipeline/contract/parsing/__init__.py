"""Finding the answer in a reply, and mending it."""
