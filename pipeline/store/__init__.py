"""The tables, the queue's transitions and the views: the only SQL on our tables."""
