"""One module for each subject. A measure takes a `Bench` and yields `Figure`s."""
