"""Results, progress and logs, as a terminal shows them."""
