"""One module for each target. A measure takes a `Bench` and yields `Figure`s."""
