"""Rewriting a schema into a provider's dialect.

A rewrite only loosens or leaves out constraints, closes objects, and makes optional properties
required and nullable. Replies are always validated against the original.
"""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pipeline.contract.dialects.subsets import Dialect, is_recursive, measure
from pipeline.contract.schema.folding import (
    has_free_keys,
    merge,
    required_of,
    with_plain_root,
)
from pipeline.contract.schema.walk import (
    Json,
    Schema,
    definition_name,
    listed,
    reachable,
    reference_to,
    rewrite,
    type_of,
    types_of,
    walk,
)
from pipeline.errors import PipelineError

_NUMBER_CONSTRAINTS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_CONSTRAINTS = {
    "string": ("minLength", "maxLength", "pattern", "format"),
    "integer": _NUMBER_CONSTRAINTS,
    "number": _NUMBER_CONSTRAINTS,
    "array": ("minItems", "maxItems", "uniqueItems"),
    "object": ("minProperties", "maxProperties"),
}
_WORTH_TELLING = tuple(dict.fromkeys(word for words in _CONSTRAINTS.values() for word in words))
_OBJECT_SHAPE = frozenset({"properties", "additionalProperties", "patternProperties"})
_ARRAY_SHAPE = frozenset({"items", "prefixItems"})
_SHAPE = _OBJECT_SHAPE | _ARRAY_SHAPE | {"type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"}
_CONDITIONS = ("then", "else", "dependentSchemas", "anyOf")
_FANCY_PATTERN = re.compile(r"\(\?[^:]|\\[1-9bBkpPAZz]")  # lookaround, backreferences and the like
_MAX_NODES = 20_000  # Multiplying out nested unions can take exponential space.


class NotStrict(PipelineError):
    """The dialect cannot hold the schema. The message completes "the schema …"."""


class Translation(NamedTuple):
    schemas: list[Schema]
    null_means_absent: bool = False


def translate(schemas: Sequence[Schema], dialect: Dialect) -> Translation:
    """Rewrite the schemas of one request. Only a closed dialect raises `NotStrict`."""
    translators = [_Translator(schema, dialect) for schema in schemas]
    translated = [translator.run() for translator in translators]
    sizes = [measure(schema) for schema in translated]
    for size in sizes:
        _check(size, dialect.schema_limits)
    _check(sum(sizes, Counter()), dialect.request_limits)
    return Translation(translated, any(translator.added_nulls for translator in translators))


def lenient(schema: Schema) -> Schema:
    """The few changes that providers want even of a schema that they do not enforce."""

    def with_items(node: Schema) -> Schema:
        is_array = "array" in listed(node.get("type", []))
        return node | {"items": {}} if is_array and "items" not in node else node

    return rewrite(with_plain_root(schema), with_items)


def _check(size: Counter[str], limits: Mapping[str, int]) -> None:
    for what, limit in limits.items():
        if size[what] > limit:
            raise NotStrict(f"has {size[what]:,} {what}, where {limit:,} are allowed")


class _Translator:
    """Rewrites one schema so that each node has one type, or is a bare `anyOf`."""

    def __init__(self, root: Schema, dialect: Dialect) -> None:
        self._root = root
        self._dialect = dialect
        self._definitions: dict[str, Schema] = {}
        self._nodes = 0
        self.added_nulls = False

    def run(self) -> Schema:
        flat, inlined = self._flatten(self._root | {"type": "object"}, frozenset())
        schema = self._convert(with_plain_root(flat), inlined)
        if self._definitions:
            schema["$defs"] = self._definitions
        if not self._dialect.recursion and any(is_recursive(n, schema) for n in self._definitions):
            raise NotStrict("is recursive")
        if not self._dialect.required_recursion:
            _make_cycles_optional(schema)
        if self._dialect.requires_all:
            return rewrite(schema, lambda node: self._require_all(node, schema))
        return schema

    def _anything(self, because: str) -> Schema:
        if self._dialect.closed:
            raise NotStrict(because)
        return {}

    def _convert(self, original: Json, inlined: frozenset[str]) -> Schema:
        """Translate one node of the schema.

        `inlined` names the definitions that were copied in on the way to this node.
        """
        self._nodes += 1
        if self._nodes > _MAX_NODES:
            return self._anything("is too intricate")
        node, inlined = self._flatten(original, inlined)
        if "$ref" in node:
            return self._reference(node)
        if any(isinstance(part, dict) and _SHAPE & part.keys() for part in node.get("anyOf", ())):
            converted = self._union(node, inlined)
        elif "enum" in node or "const" in node:
            converted = self._literals(node)
        elif types := _types(node):
            converted = _either([self._typed(node, name, inlined) for name in types])
        else:
            converted = self._anything("allows a value of any type")
        return _described(converted, node)

    def _flatten(self, original: Json, inlined: frozenset[str]) -> tuple[Schema, frozenset[str]]:
        """Fold `allOf` and `oneOf` into one node. A `$ref` stays only if it is all the shape."""
        parts = _conjuncts(original)
        shaping = [part for part in parts if (_SHAPE | {"required"}) & part.keys()]
        keep_reference = len(shaping) == 1
        flat: Schema = {}
        seen: set[str] = set()
        while parts:
            part = parts.pop(0)
            if keep_reference or "$ref" not in part:
                flat = merge(flat, part)
                continue
            name = definition_name(part["$ref"])
            if name in inlined and is_recursive(name, self._root):
                self._anything("extends a recursive definition")
            elif name not in seen:
                seen.add(name)
                parts[:0] = _conjuncts(self._root["$defs"][name])
        return flat, inlined | seen

    def _reference(self, node: Schema) -> Schema:
        name = definition_name(node["$ref"])
        if name not in self._definitions:
            self._definitions[name] = {}  # Holds the name while a recursive target is converted.
            self._definitions[name] = self._convert(self._root["$defs"][name], frozenset())
        reference = reference_to(name)
        if not (description := _description(node, reference)):
            return reference
        holder = reference if self._dialect.described_references else {"anyOf": [reference]}
        return holder | {"description": description}

    def _union(self, node: Schema, inlined: frozenset[str]) -> Schema:
        """What stands beside a union moves into each of its branches."""
        shared = {key: node[key] for key in node if key not in ("anyOf", "title", "description")}
        shared.pop("default", None)
        branches = [{"allOf": [branch, shared]} for branch in node["anyOf"] if branch is not False]
        possible = [part for part in branches if self._flatten(part, inlined)[0].get("type") != []]
        if not possible:
            return self._anything("has a union that nothing satisfies")
        return _either([self._convert(branch, inlined) for branch in possible])

    def _literals(self, node: Schema) -> Schema:
        by_type: dict[str, list[Json]] = {}
        for value in [node["const"]] if "const" in node else node["enum"]:
            by_type.setdefault(type_of(value), []).append(value)
        if not by_type or by_type.keys() & {"object", "array"}:
            return self._anything("has an enum that is empty or holds lists or objects")
        return _either(
            [
                {"type": name} if name in ("null", "boolean") else {"type": name, "enum": values}
                for name, values in by_type.items()
            ]
        )

    def _typed(self, node: Schema, name: str, inlined: frozenset[str]) -> Schema:
        typed: Schema = {"type": name}
        if name == "object":
            typed |= self._object(node, inlined)
        elif name == "array":
            typed |= self._array(node, inlined)
        constraints = (word for word in _CONSTRAINTS.get(name, ()) if word in node)
        return typed | {word: node[word] for word in constraints if self._takes(word, node[word])}

    def _takes(self, keyword: str, value: Json) -> bool:
        if keyword not in self._dialect.constraints:
            return False
        if keyword == "format":
            return value in self._dialect.formats
        if keyword == "pattern":
            return not _FANCY_PATTERN.search(value)
        return bool(value <= self._dialect.largest.get(keyword, value))

    def _object(self, node: Schema, inlined: frozenset[str]) -> Schema:
        declared = node.get("properties", {})
        # Closing the object must not shut out a key that some condition asks for.
        wanted = declared | {name: True for name in _names_wanted(node) if name not in declared}
        properties = {
            name: self._convert(child, inlined)
            for name, child in wanted.items()
            if child is not False
        }
        shape: Schema = {"properties": properties}
        if required := [name for name in required_of(node) if name in properties]:
            shape["required"] = required
        return shape | self._other_keys(node, len(properties), inlined)

    def _other_keys(self, node: Schema, listed_keys: int, inlined: frozenset[str]) -> Schema:
        rest = node.get("additionalProperties", True)
        if has_free_keys(node) or (
            rest is not False and listed_keys < node.get("minProperties", 1)
        ):
            self._anything("has an object with free keys")
            patterns = node.get("patternProperties", {}).values()
            options = [option for option in (*patterns, rest) if option is not False]
            if not options or any(option is True for option in options):
                return {"additionalProperties": True}
            return {"additionalProperties": self._convert({"anyOf": options}, inlined) or True}
        return {"additionalProperties": False} if self._dialect.closed or rest is False else {}

    def _array(self, node: Schema, inlined: frozenset[str]) -> Schema:
        positions = [self._convert(child, inlined) for child in node.get("prefixItems", ())]
        rest = node.get("items", True)
        is_tuple = bool(positions) and (rest is False or node.get("maxItems") == len(positions))
        others = [] if is_tuple else [self._convert(rest, inlined)]
        items = {"items": _either(positions + others)}
        if positions and "prefixItems" in self._dialect.constraints:
            return {"prefixItems": positions} | items
        return items

    def _require_all(self, node: Schema, root: Schema) -> Schema:
        if "properties" not in node:
            return node
        properties = dict(node["properties"])
        for name, child in properties.items():
            if name not in node.get("required", ()) and "null" not in types_of(child, root):
                properties[name] = _nullable(child)
                self.added_nulls = True
        return node | {"properties": properties, "required": list(properties)}


def _conjuncts(node: Json) -> list[Schema]:
    """The parts that a value must all satisfy, each `$ref` and each union in a part of its own."""
    if not isinstance(node, dict):
        return []
    parts = [{key: node[key] for key in node if key not in ("$ref", "allOf", "oneOf")}]
    if "$ref" in node:
        parts.append({"$ref": node["$ref"]})
    if "oneOf" in node:
        parts.append({"anyOf": node["oneOf"]})
    return parts + [part for child in node.get("allOf", ()) for part in _conjuncts(child)]


def _types(node: Schema) -> list[str]:
    """Return the types that a node allows.

    Without a `type`, `properties` is taken to mean an object and `items` a list.
    """
    if "type" in node:
        return listed(node["type"])
    if _OBJECT_SHAPE & node.keys():
        return ["object"]
    return ["array"] if _ARRAY_SHAPE & node.keys() else []


def _names_wanted(node: Schema) -> list[str]:
    """The keys that an object requires, or that the conditions which are left out speak of."""
    names = [name for needs in node.get("dependentRequired", {}).values() for name in needs]
    for part in walk({keyword: node[keyword] for keyword in _CONDITIONS if keyword in node}):
        names += [*required_of(part), *part.get("properties", ())]
        if "$ref" in part:
            names.append(definition_name(part["$ref"]))
    return required_of(node) + names


def _either(options: list[Schema]) -> Schema:
    distinct: list[Schema] = []
    for option in options:
        for branch in option["anyOf"] if option.keys() == {"anyOf"} else [option]:
            if branch not in distinct:
                distinct.append(branch)
    if {} in distinct:
        return {}
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _nullable(node: Schema) -> Schema:
    notes = {key: node[key] for key in ("title", "description") if key in node}
    bare = {key: node[key] for key in node if key not in notes}
    return _either([bare, {"type": "null"}]) | notes


def _described(converted: Schema, original: Schema) -> Schema:
    notes = {"title": original.get("title"), "description": _description(original, converted)}
    notes = {key: note for key, note in notes.items() if note and isinstance(note, str)}
    if notes and "$ref" in converted:
        return {"anyOf": [converted]} | notes
    return converted | notes


def _description(original: Schema, converted: Schema) -> str:
    """The original's, followed by the constraints that the model would otherwise not see."""
    kept = {key for branch in converted.get("anyOf", [converted]) for key in branch}
    lost = {word: original[word] for word in _WORTH_TELLING if word in original.keys() - kept}
    if original.get("default") is not None:
        lost["default"] = original["default"]
    told = json.dumps(lost, ensure_ascii=False) if lost else ""
    return f"{original.get('description') or ''} {told}".strip()


def _make_cycles_optional(schema: Schema) -> None:
    for name, definition in schema.get("$defs", {}).items():
        for node in walk(definition):
            for key in list(node.get("required", ())):
                if name in reachable(node["properties"][key], schema):
                    node["required"].remove(key)
