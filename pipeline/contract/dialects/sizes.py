"""Measuring a schema in the terms in which providers limit it."""

from collections import Counter

from pipeline.contract.schema.walk import Schema, definition_name, walk

_LONG_ENUM_VALUES = 250


def measure(schema: Schema) -> Counter[str]:
    """The keys are worded to follow a number in a message."""
    size = Counter({"schemas": 1, "levels of nesting": _depth(schema, schema, {})})
    for node in walk(schema):
        properties, values = node.get("properties", {}), node.get("enum", ())
        value_characters = sum(len(str(value)) for value in values)
        name_characters = sum(map(len, [*properties, *node.get("$defs", ())]))
        size["properties"] += len(properties)
        size["optional properties"] += len(properties.keys() - node.get("required", ()))
        size["unions"] += "anyOf" in node
        size["enum values"] += len(values)
        size["characters in names and values"] += name_characters + value_characters
        if len(values) > _LONG_ENUM_VALUES:
            size |= Counter({"characters in a long enum": value_characters})
    return size


def reachable(node: Schema, root: Schema) -> set[str]:
    """The names of the definitions that a node uses, however indirectly."""
    names: set[str] = set()
    pending = [node]
    while pending:
        for child in walk(pending.pop()):
            if "$ref" in child and (name := definition_name(child["$ref"])) not in names:
                names.add(name)
                pending.append(root["$defs"][name])
    return names


def is_recursive(name: str, root: Schema) -> bool:
    return name in reachable(root["$defs"][name], root)


def _depth(node: Schema, root: Schema, known: dict[str, int]) -> int:
    if "$ref" in node:
        name = definition_name(node["$ref"])
        if name not in known:
            known[name] = 0  # A cycle counts once.
            known[name] = _depth(root["$defs"][name], root, known)
        return known[name]
    children = [*node.get("anyOf", ()), *node.get("properties", {}).values(), node.get("items")]
    below = [_depth(child, root, known) for child in children if isinstance(child, dict)]
    return max(below, default=0) + (node.get("type") in ("object", "array"))
