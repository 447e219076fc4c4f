"""The subset of JSON Schema that each provider accepts, and the sizes by which it limits one."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pipeline.contract.schema.walk import Schema, definition_name, reachable, walk

_RANGE = frozenset({"minimum", "maximum"})
_OPEN_RANGE = frozenset({"exclusiveMinimum", "exclusiveMaximum"})
_ITEM_COUNT = frozenset({"minItems", "maxItems"})
_TIMES = frozenset({"date-time", "date", "time"})
_FORMATS = _TIMES | {"duration", "email", "hostname", "ipv4", "ipv6", "uuid"}

_REPETITIONS = _ITEM_COUNT | {"minLength", "maxLength"}

_LONG_ENUM_VALUES = 250


@dataclass(frozen=True)
class Dialect:
    constraints: frozenset[str]
    """The optional keywords that it takes. Others are left out and told in the description."""
    formats: frozenset[str] = frozenset()
    largest: Mapping[str, int] = field(default_factory=dict)
    """The highest value that it takes for a keyword."""
    closed: bool = False
    """Every value needs a type and every object a fixed set of keys, so not every schema fits."""
    requires_all: bool = False
    """An optional property has to be spelled as a required one that may be null."""
    recursion: bool = True
    required_recursion: bool = True
    """A cycle may pass through a required property."""
    described_references: bool = False
    """A description may stand beside a `$ref`."""
    schema_limits: Mapping[str, int] = field(default_factory=dict)
    """Ceilings for one schema, on the measures of `measure`."""
    request_limits: Mapping[str, int] = field(default_factory=dict)
    """Ceilings for all the schemas of a request together."""


OPENAI = Dialect(
    constraints=_RANGE | _OPEN_RANGE | _ITEM_COUNT | {"multipleOf", "pattern", "format"},
    formats=_FORMATS,
    closed=True,
    requires_all=True,
    schema_limits={
        "properties": 5_000,
        "levels of nesting": 10,
        "characters in names and values": 120_000,
        "enum values": 1_000,
        "characters in a long enum": 15_000,
    },
)

OPENAI_BASIC = replace(OPENAI, constraints=frozenset())
"""OpenAI's shape without its constraints, for fine-tuned models and servers that imitate it."""

AZURE = replace(
    OPENAI_BASIC,
    schema_limits={**OPENAI.schema_limits, "properties": 100, "levels of nesting": 5},
)

ANTHROPIC = Dialect(
    constraints=frozenset({"minItems", "pattern", "format"}),
    formats=_FORMATS | {"uri"},
    largest={"minItems": 1},
    closed=True,
    recursion=False,
    described_references=True,
    request_limits={"optional properties": 24, "unions": 16, "schemas": 20},
)

GEMINI = Dialect(
    constraints=_RANGE | _ITEM_COUNT | {"format", "prefixItems"},
    formats=_TIMES,
    required_recursion=False,
)

GRAMMAR = Dialect(
    constraints=_RANGE | _OPEN_RANGE | _REPETITIONS | {"format"},
    formats=_TIMES | {"uuid"},
    largest=dict.fromkeys(_REPETITIONS, 1_000),
)
"""Servers that compile a grammar fail on many patterns and on long repetitions."""


def measure(schema: Schema) -> Counter[str]:
    """Measure a schema in the ways that providers limit it.

    The keys are worded to follow a number in a message.
    """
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
