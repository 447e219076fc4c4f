"""The subset of JSON Schema that each provider accepts, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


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
    """Ceilings for one schema, on the measures of `sizes.measure`."""
    request_limits: Mapping[str, int] = field(default_factory=dict)
    """Ceilings for all the schemas of a request together."""


_RANGE = frozenset({"minimum", "maximum"})
_OPEN_RANGE = frozenset({"exclusiveMinimum", "exclusiveMaximum"})
_ITEM_COUNT = frozenset({"minItems", "maxItems"})
_TIMES = frozenset({"date-time", "date", "time"})
_FORMATS = _TIMES | {"duration", "email", "hostname", "ipv4", "ipv6", "uuid"}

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

_REPETITIONS = _ITEM_COUNT | {"minLength", "maxLength"}

GRAMMAR = Dialect(
    constraints=_RANGE | _OPEN_RANGE | _REPETITIONS | {"format"},
    formats=_TIMES | {"uuid"},
    largest=dict.fromkeys(_REPETITIONS, 1_000),
)
"""Servers that compile a grammar fail on many patterns and on long repetitions."""
