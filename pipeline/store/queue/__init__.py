"""Tasks, and all that workers and commands write about them."""
