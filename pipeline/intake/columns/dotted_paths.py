"""Dotted paths into nested rows, such as `feed.entry` or `replies.0.body`."""

from collections.abc import Iterator, Sequence

from pipeline.contract.schema.walk import Json
from pipeline.store.cells import named

# Deeper values can be asked for, but are not offered.
_DEEPEST = 6


def values_at(value: Json, path: str) -> Iterator[Json]:
    """What a path leads to. A key may itself hold dots, and a list stands for each of its items."""
    step, _, rest = path.partition(".")
    if not path:
        yield value
    elif isinstance(value, list) and step.isdecimal():
        if int(step) < len(value):
            yield from values_at(value[int(step)], rest)
    elif isinstance(value, list):
        for item in value:
            yield from values_at(item, path)
    elif isinstance(value, dict):
        while not (keys := [step] if step in value else named(step, value)) and rest:
            more, _, rest = rest.partition(".")
            step += "." + more
        if keys:
            yield from values_at(value[keys[0]], rest)


def with_paths(cells: dict[str, Json], paths: Sequence[str]) -> dict[str, Json]:
    """The row with a column for each path. Several values make a list, so that none is lost."""
    for path in paths:
        if not named(path, cells) and (found := list(values_at(cells, path))):
            cells = cells | {path: found if found[1:] else found[0]}
    return cells


def leaves(cells: dict[str, Json], prefix: str = "") -> Iterator[tuple[str, Json]]:
    """Yield each value that is no object, after its path."""
    for key, value in cells.items():
        if isinstance(value, dict) and value and prefix.count(".") < _DEEPEST:
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
