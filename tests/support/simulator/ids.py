"""Identifiers that never repeat within a process."""

from itertools import count

_numbers = count(1)


def new_id(prefix):
    return f"{prefix}{next(_numbers):06}"
