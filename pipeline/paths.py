"""Paths as users write them."""

import os
from pathlib import Path


def user_path(given: str | Path) -> Path:
    """With `~` for the home folder. Pathlib's expansion would raise for a file named `~a.csv`."""
    return Path(os.path.expanduser(given))  # noqa: PTH111
