"""Folding schemas that apply to one value into one node, which accepts at least as much."""

from collections.abc import Callable

from pipeline.contract.schema.walk import Json, Schema, branches, listed, properties_of

_COMBINATORS = ("anyOf", "oneOf", "allOf")
_BARRED_AT_THE_ROOT = (*_COMBINATORS, "not", "enum", "const")


def merge(first: Schema, second: Schema) -> Schema:
    """Merge two schemas into one that requires both. Of two plain constraints, either is kept."""
    merged = second | first
    for keyword, combine in _COMBINE.items():
        if keyword in first and keyword in second:
            merged[keyword] = combine(first[keyword], second[keyword])
    if positional := next((node for node in (first, second) if "prefixItems" in node), None):
        # `items` means "after these positions", so the pair must come from one side.
        merged["items"] = positional.get("items", True)
    return merged


def with_plain_root(schema: Schema) -> Schema:
    """Give a schema an object at its root.

    No provider takes a combinator at the root, so offer the properties of all its branches.
    """
    root = {key: value for key, value in schema.items() if key not in _BARRED_AT_THE_ROOT}
    root |= {"type": "object", "properties": schema.get("properties", {})}
    if any(keyword in schema for keyword in _COMBINATORS):
        parts = list(branches(schema, schema))
        undeclared = {name: True for part in parts for name in required_of(part)}
        root["properties"] = undeclared | properties_of(schema, schema)
        if any(map(has_free_keys, parts)):
            root["patternProperties"] = {"": True}
    return root


def has_free_keys(node: Schema) -> bool:
    """Whether the node describes values under keys that it does not list."""
    rest = node.get("additionalProperties", node.get("unevaluatedProperties"))
    return bool(node.get("patternProperties")) or (isinstance(rest, dict) and bool(rest))


def required_of(node: Schema) -> list[str]:
    required = node.get("required")
    return required if isinstance(required, list) else []  # Draft 3 put a boolean here.


def _common_types(first: str | list[str], second: str | list[str]) -> list[str]:
    def widened(types: str | list[str]) -> list[str]:
        return [*listed(types), *(["integer"] if "number" in listed(types) else [])]

    common = dict.fromkeys(name for name in widened(first) if name in widened(second))
    return [name for name in common if not (name == "integer" and "number" in common)]


def _both(first: Json, second: Json) -> Json:
    if first is False or second is False:
        return False
    return first if first == second else {"allOf": [first, second]}


def _both_by_name(first: Schema, second: Schema) -> Schema:
    shared = {name: _both(first[name], second[name]) for name in first if name in second}
    return first | second | shared


def _both_unions(first: list[Json], second: list[Json]) -> list[Json]:
    return [{"allOf": [branch, {"anyOf": second}]} for branch in first]


def _all_names(first: Json, second: Json) -> list[str]:
    lists = [names for names in (first, second) if isinstance(names, list)]
    return list(dict.fromkeys(name for names in lists for name in names))


_COMBINE: dict[str, Callable[[Json, Json], Json]] = {
    "type": _common_types,
    "required": _all_names,
    "properties": _both_by_name,
    "patternProperties": _both_by_name,
    "additionalProperties": _both,
    "items": _both,
    "anyOf": _both_unions,
}
