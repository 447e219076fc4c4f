"""How the fields that two schemas share differ, in words."""

import json
import re
from collections.abc import Iterator

from pipeline.contract.schema.fingerprint import normal_form
from pipeline.contract.schema.walk import Json, Schema, items_of, properties_of
from pipeline.display import clipped

_MADE_AT_START = re.compile(r"\d{4}-\d\d-\d\d|[0-9a-f]{8}-?[0-9a-f]{4}|\d{10}")


def changed_fields(before: Schema, after: Schema) -> list[str]:
    return list(_changes(normal_form(before), normal_form(after), ""))


def _changes(before: Schema, after: Schema, path: str) -> Iterator[str]:
    if before == after:
        return
    old, new = _fields(before), _fields(after)
    for name in filter(new.__contains__, old):
        yield from _changes(old[name], new[name], f"{path}{name}.")
    if path and before.get("default") != after.get("default"):
        yield _changed_default(path[:-1], before.get("default"), after.get("default"))
    elif path and old == new:
        yield f"{path[:-1]} has changed"


def _fields(node: Schema) -> dict[str, Schema]:
    return properties_of(items_of(node, {}) or node, {})


def _changed_default(field: str, *defaults: Json) -> str:
    old, new = (clipped(json.dumps(default, ensure_ascii=False), 60) for default in defaults)
    change = f"the default of {field} went from {old} to {new}"
    if _MADE_AT_START.search(old) and _MADE_AT_START.search(new):
        return f"{change} (if it is made anew at each start, so is the bill: use default_factory)"
    return change
