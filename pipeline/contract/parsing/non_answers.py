"""Values that have the look of an answer and give none: echoed schemas and unfilled templates."""

import re
from collections.abc import Collection, Iterator

from pipeline.contract.parsing.shapes import Shape
from pipeline.contract.schema.walk import Json

SCHEMA_KEYWORDS = frozenset(
    {"$schema", "$id", "$defs", "definitions", "title", "description"}
    | {"type", "required", "additionalProperties"}
)

_TYPE_NAMES = ("string", "integer", "number", "boolean", "array", "object", "null")
_ELLIPSIS = re.compile(r"\.{3,}|…+")
_SLOT = re.compile(r"<(\w[\w ,.|'()-]*)>")
_SLOT_WORDS = frozenset({*_TYPE_NAMES, "str", "int", "bool", "text", "value", "placeholder"})
_CHOICES = re.compile(r"\s*[|/]\s*| or ")


def is_schema_echo(value: Json, names: Collection[str]) -> bool:
    """Whether this is a schema that describes the named fields instead of filling them."""
    if not isinstance(value, dict) or "properties" in names:
        return False
    properties = value.get("properties", {})
    return describes_fields(properties) and any(name in names for name in properties)


def describes_fields(value: Json) -> bool:
    return isinstance(value, dict) and bool(value) and all(map(_is_schema, value.values()))


def may_hold_placeholder(text: str) -> bool:
    """A quick test on JSON text that spares most replies the walk of `is_template`."""
    return '..."' in text or '…"' in text or '>"' in text or '"string"' in text or "\\u2026" in text


def is_template(value: Json, shape: Shape) -> bool:
    """Whether there is free text, and all of it is like `...` or `<string>`."""
    verdicts = _placeholder_verdicts(value, shape, "")
    return next(verdicts, False) and all(verdicts)


def _is_schema(node: Json) -> bool:
    if not isinstance(node, dict) or "value" in node:
        return False
    declared = node.get("type")
    types = declared if isinstance(declared, list) else [declared]
    is_typed = all(name in _TYPE_NAMES for name in types)
    return is_typed or not node.keys().isdisjoint(("$ref", "anyOf", "oneOf", "allOf", "enum"))


def _placeholder_verdicts(value: Json, shape: Shape, name: str) -> Iterator[bool]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _placeholder_verdicts(child, shape.field(key), key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _placeholder_verdicts(item, shape.item(index), name)
    elif isinstance(value, str) and value and value not in shape.members:
        is_placeholder = _is_placeholder(value.strip(), name.lower()) or _lists_choices(
            value, shape
        )
        # A model that must match a pattern does so even in a template, so a match says nothing.
        if is_placeholder or not any("pattern" in option for option in shape.options):
            yield is_placeholder


def _is_placeholder(text: str, name: str) -> bool:
    if slot := _SLOT.fullmatch(text):
        # `<div>` may well be the answer; `<string>`, `<your answer>` and the field's name are not.
        word = slot[1].lower()
        return " " in word or word in _SLOT_WORDS or (len(word) > 3 and word in name)
    return bool(_ELLIPSIS.fullmatch(text)) or (text == "string" and "type" not in name)


def _lists_choices(text: str, shape: Shape) -> bool:
    if not shape.members:
        return False
    choices = _CHOICES.split(text.strip("<>"))
    return len(choices) > 1 and len(choices) >= len(shape.members) and choices[0] in shape.members
