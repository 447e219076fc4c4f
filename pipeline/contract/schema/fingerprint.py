"""Comparing schemas: a normal form that ignores spelling, and the differences in words."""

import json
import re
from collections.abc import Iterator

from pipeline.contract.schema.walk import (
    Json,
    Schema,
    items_of,
    map_children,
    properties_of,
    resolve,
)
from pipeline.display import clipped

_MEANINGFUL = frozenset(
    """
    type enum const description default examples format pattern minLength maxLength
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
    items prefixItems minItems maxItems uniqueItems contains minContains maxContains
    properties required additionalProperties patternProperties propertyNames
    minProperties maxProperties dependentRequired dependentSchemas
    unevaluatedItems unevaluatedProperties anyOf oneOf allOf not if then else x-code
    """.split()  # noqa: SIM905
)
_SAYS_NOTHING: Schema = {
    "additionalProperties": True,
    "default": None,
    "items": {},
    "properties": {},
    "required": [],
}

_MADE_AT_START = re.compile(r"\d{4}-\d\d-\d\d|[0-9a-f]{8}-?[0-9a-f]{4}|\d{10}")


def normal_form(schema: Schema) -> Json:
    """Reduce a schema to what it asks of the model.

    The form has no titles, no names of definitions, and no order in what is a set.
    """
    return _normalise(schema, schema, ())


def _normalise(node: Schema, root: Schema, entered: tuple[str, ...]) -> Schema:
    if len(node.get("allOf", ())) == 1 and "properties" not in node:
        [only] = node["allOf"]
        if isinstance(only, dict) and "$ref" in only:
            node = only | {key: value for key, value in node.items() if key != "allOf"}
    if reference := node.get("$ref"):
        if reference in entered:
            return {"recurs": entered.index(reference)}
        entered = (*entered, reference)
    kept = {
        key: value
        for key, value in resolve(node, root).items()
        if key in _MEANINGFUL and (key, value) not in _SAYS_NOTHING.items()
    }
    normal = map_children(kept, lambda child: _normalise(child, root, entered))
    if "const" in normal:
        normal["enum"] = [normal.pop("const")]
    if "enum" in normal:
        normal.pop("type", None)
    if normal.get("anyOf") and all(_is_bare_type(branch) for branch in normal["anyOf"]):
        normal["type"] = [branch["type"] for branch in normal.pop("anyOf")]
    for keyword in ("type", "enum", "required", "anyOf", "oneOf", "allOf"):
        if isinstance(normal.get(keyword), list):
            normal[keyword] = sorted(normal[keyword], key=lambda v: json.dumps(v, sort_keys=True))
    return {key: int(value) if _is_whole(value) else value for key, value in normal.items()}


def _is_bare_type(branch: Json) -> bool:
    return isinstance(branch, dict) and list(branch) == ["type"] and isinstance(branch["type"], str)


def _is_whole(value: Json) -> bool:
    return isinstance(value, float) and value.is_integer()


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
