"""Walking a JSON Schema in the modern form: draft 2020-12, every `$ref` into the root's `$defs`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

Json: TypeAlias = Any
Schema: TypeAlias = dict[str, Any]
Steps: TypeAlias = tuple[str | int, ...]

_ONE_SUBSCHEMA = (
    "items",
    "additionalItems",
    "additionalProperties",
    "contains",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
    "not",
    "if",
    "then",
    "else",
)
_LISTED_SUBSCHEMAS = ("anyOf", "oneOf", "allOf", "prefixItems", "items")
_NAMED_SUBSCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs")
_DEFINITIONS = "#/$defs/"


def map_children(node: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Copy `node`, passing each direct subschema through `change`. `true` and `false` stay."""

    def visit(child: Json) -> Json:
        return change(child) if isinstance(child, dict) else child

    copy = dict(node)
    for keyword, value in node.items():
        if keyword in _LISTED_SUBSCHEMAS and isinstance(value, list):
            copy[keyword] = [visit(child) for child in value]
        elif keyword in _NAMED_SUBSCHEMAS and isinstance(value, dict):
            copy[keyword] = {name: visit(child) for name, child in value.items()}
        elif keyword in _ONE_SUBSCHEMA:
            copy[keyword] = visit(value)
    return copy


def rewrite(node: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Copy a schema, passing every node through `change`, children first."""
    return change(map_children(node, lambda child: rewrite(child, change)))


def walk(schema: Schema) -> list[Schema]:
    """Every node of a schema, without following references."""
    nodes: list[Schema] = []

    def note(node: Schema) -> Schema:
        nodes.append(node)
        return map_children(node, note)

    note(schema)
    return nodes


def definition_name(reference: str) -> str:
    return reference.removeprefix(_DEFINITIONS)


def reference_to(name: str) -> Schema:
    return {"$ref": _DEFINITIONS + name}


def reachable(node: Schema, root: Schema) -> dict[str, Schema]:
    """Find the definitions that a node uses, however indirectly."""
    used: dict[str, Schema] = {}
    holders = [node]
    for holder in holders:
        for child in walk(holder):
            if "$ref" in child and (name := definition_name(child["$ref"])) not in used:
                used[name] = root["$defs"][name]
                holders.append(used[name])
    return used


def closed_object(properties: dict[str, Schema], root: Schema | None = None) -> Schema:
    """Describe an object with exactly these properties, which may use the definitions of `root`."""
    closed = {"required": list(properties), "additionalProperties": False}
    definitions = {"$defs": root["$defs"]} if root and "$defs" in root else {}
    return {"type": "object", "properties": properties} | closed | definitions


def resolve(node: Schema | bool, root: Schema) -> Schema:
    """Follow references. Keywords beside a `$ref` win over those of its target."""
    if not isinstance(node, dict):
        return {} if node else {"not": {}}
    while "$ref" in node:
        siblings = {key: value for key, value in node.items() if key != "$ref"}
        node = root["$defs"][definition_name(node["$ref"])] | siblings
    return node


def branches(node: Schema | bool, root: Schema) -> Iterator[Schema]:
    """The node and all that `anyOf`, `oneOf` and `allOf` apply to the same value."""
    pending, followed = [node], set()
    while pending:
        branch = pending.pop(0)
        if isinstance(branch, dict) and "$ref" in branch:
            if branch["$ref"] in followed:
                continue
            followed.add(branch["$ref"])
        resolved = resolve(branch, root)
        yield resolved
        for keyword in ("anyOf", "oneOf", "allOf"):
            pending.extend(resolved.get(keyword, ()))


def properties_of(node: Schema | bool, root: Schema) -> dict[str, Schema]:
    """The properties that any branch declares; where several do, a union of them."""
    declared: dict[str, list[Json]] = {}
    for branch in branches(node, root):
        for name, child in branch.get("properties", {}).items():
            if child not in declared.setdefault(name, []):
                declared[name].append(child)
    return {
        name: found[0] if len(found) == 1 and isinstance(found[0], dict) else {"anyOf": found}
        for name, found in declared.items()
    }


def items_of(node: Schema | bool, root: Schema) -> Schema | None:
    """The schema of a list's items, if the node describes a list."""
    for branch in branches(node, root):
        if isinstance(items := branch.get("items"), dict):
            return items
    return {} if "array" in types_of(node, root) else None


def types_of(node: Schema | bool, root: Schema) -> set[str]:
    """The JSON types that any branch names or implies. Empty when the schema does not say."""
    types: set[str] = set()
    for branch in branches(node, root):
        if declared := branch.get("type"):
            types.update(listed(declared))
        elif "enum" in branch or "const" in branch:
            types.update(map(type_of, branch.get("enum", [branch.get("const")])))
        elif "properties" in branch:
            types.add("object")
        elif "items" in branch:
            types.add("array")
    return types


def listed(types: str | list[str]) -> list[str]:
    return [types] if isinstance(types, str) else types


def type_of(value: Json) -> str:
    return "number" if isinstance(value, float) else _TYPE_NAMES[type(value)]


_TYPE_NAMES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    type(None): "null",
}


def copy_of(value: Json) -> Json:
    """A deep copy, several times as fast as the general one."""
    if isinstance(value, dict):
        return {key: copy_of(item) for key, item in value.items()}
    return [copy_of(item) for item in value] if isinstance(value, list) else value


def value_at(value: Json, names: Iterable[str]) -> Json:
    """What a path of property names leads to, or None where it leads nowhere."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def schema_at(root: Schema, names: Iterable[str]) -> Schema:
    """The schema of the field that a path of property names leads to."""
    node = {key: value for key, value in root.items() if key != "$defs"}
    for name in names:
        node = properties_of(node, root).get(name, {})
    return node


def pointer(steps: Iterable[str | int]) -> str:
    """The JSON Pointer for a path of keys and indexes."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)
