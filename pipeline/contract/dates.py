"""Pydantic reads a date written as a bare number as a timestamp: "2027" would become 1970."""

import re
from collections.abc import Iterator

from pipeline.contract.schema.walk import (
    Json,
    Schema,
    Steps,
    branches,
    items_of,
    pointer,
    properties_of,
)
from pipeline.errors import Issue

_BARE_NUMBER = re.compile(r"[-+]?[0-9.]+")


def is_date(node: Schema) -> bool:
    return node.get("format") in ("date", "date-time")


def numbers_for_dates(
    value: Json, node: Schema, root: Schema, steps: Steps = ()
) -> Iterator[Issue]:
    if isinstance(value, dict):
        for name, child in properties_of(node, root).items():
            yield from numbers_for_dates(value.get(name), child, root, (*steps, name))
    elif isinstance(value, list) and (items := items_of(node, root)):
        for index, item in enumerate(value):
            yield from numbers_for_dates(item, items, root, (*steps, index))
    elif isinstance(value, str) and _BARE_NUMBER.fullmatch(value):
        texts = [branch for branch in branches(node, root) if branch.get("type") == "string"]
        if texts and all(map(is_date, texts)):
            message = f'Input should be a whole date in ISO 8601 form, got "{value}"'
            yield Issue(pointer(steps), "date_parsing", message)
