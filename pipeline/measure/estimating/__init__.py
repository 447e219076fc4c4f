"""What work would cost, for dry runs, `probe` and `prompt`."""
