"""Runs programs against the simulator, and times them."""
