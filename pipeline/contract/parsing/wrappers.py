"""Telling an answer from what models put around it: a key, a tool call, a list, a string."""

from collections.abc import Iterator
from functools import cached_property

from pipeline.contract.parsing.lenient import read_whole
from pipeline.contract.parsing.non_answers import SCHEMA_KEYWORDS, describes_fields, is_schema_echo
from pipeline.contract.parsing.shapes import Shape, folded
from pipeline.contract.schema.walk import Json, Schema

_MAX_LAYERS = 8
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "action_input", "function")
_CALL_KEYS = frozenset({"name", "type", "id", "index", "tool", "tool_name", "function", "action"})
_NEUTRAL_KEYS = frozenset(
    {"answer", "data", "items", "json", "output", "record", "records", "response", "result"}
    | {"results", "value", "values", "properties", "tool_calls", *_ARGUMENT_KEYS}
)
_DISOWNING_KEYS = frozenset({"draft", "error", "errors", "example", "examples", "template"})

Mends = tuple[str, ...]


class Target:
    """The answer that was asked for."""

    def __init__(self, schema: Schema, envelope: str | None) -> None:
        self.shape = Shape.of(schema)
        self._schema = schema
        self._envelope = envelope

    @cached_property
    def names(self) -> set[str]:
        """The keys by which an attempt at an answer is known."""
        names = self.shape.names | self.shape.item(0).names
        return names if self._envelope is None else names | {self._envelope}

    def is_echo(self, value: Json) -> bool:
        return (bool(value) and value == self._schema) or is_schema_echo(value, self.names)

    def resembles(self, value: Json) -> bool:
        """Whether a value, valid or not, is an attempt at the answer."""
        if isinstance(value, list) and value and self.shape.allows(value):
            return any(_resembles(item, self.shape.item(i)) for i, item in enumerate(value))
        return _resembles(value, self.shape)

    def open_envelope(self, value: Json) -> Json:
        if not isinstance(value, dict) or value.keys() != {self._envelope}:
            return value
        inside = value[self._envelope]
        return value if self._is_own_field(str(self._envelope), inside) else inside

    def unwrap(self, value: Json, mends: Mends = (), layers: int = 0) -> list[tuple[Json, Mends]]:
        """The answers inside a wrapper, or else the value itself. A list may hold several."""
        value = self.open_envelope(value)
        if layers < _MAX_LAYERS and not self.is_echo(value):
            inside = [
                answer
                for content, taken in self._contents(value)
                for answer in self.unwrap(content, mends + taken, layers + 1)
            ]
            if inside and all(self.resembles(each) or self.is_echo(each) for each, _ in inside):
                return inside
        return [(value, mends)]

    def _contents(self, value: Json) -> Iterator[tuple[Json, Mends]]:
        if isinstance(value, dict):
            if (key := self._wrapper_key(value)) is not None:
                yield value[key], ("wrapper",)
        elif self.shape.allows(value):
            return
        elif isinstance(value, list):
            yield from ((item, ("list_wrapper",)) for item in value if any(value))
        elif isinstance(value, str) and (parsed := read_whole(value)):
            yield parsed.value, ("double_encoded", *parsed.mends)

    def _wrapper_key(self, value: dict[str, Json]) -> str | None:
        """The key that holds everything, if the other keys carry nothing of the answer."""
        if self.shape.is_mapping:
            return None
        if len(value) == 1:
            [(key, inside)] = value.items()
            return key if self._may_wrap(key, inside) else None
        for key in (*_ARGUMENT_KEYS, "properties"):
            harmless = SCHEMA_KEYWORDS if key == "properties" else _CALL_KEYS
            if key in value and key not in self.shape.names and value.keys() - {key} <= harmless:
                return key
        return None

    def _may_wrap(self, key: str, inside: Json) -> bool:
        if self._is_own_field(key, inside) or folded(key) in _DISOWNING_KEYS:
            return False
        if folded(key) in _NEUTRAL_KEYS or folded(key) == folded(self._schema.get("title", "")):
            return True
        # Under any other key, only field names can show that this is the answer.
        records = inside if isinstance(inside, list) else [inside]
        return bool(records) and all(isinstance(record, dict) and record for record in records)

    def _is_own_field(self, key: str, inside: Json) -> bool:
        if key not in self.shape.names:
            return key != self._envelope and key in self.names
        return not isinstance(inside, dict) or self.shape.field(key).allows(inside)

    def attempts_within(self, value: Json) -> Iterator[dict[str, Json]]:
        """The outermost objects, at any depth, that give one of the answer's fields a value."""
        if isinstance(value, dict):
            if self.is_echo(value) or describes_fields(value):
                return
            if not self.names.isdisjoint(value):
                yield value
                return
            value = list(value.values())
        if isinstance(value, list):
            for child in value:
                yield from self.attempts_within(child)


def _resembles(value: Json, shape: Shape) -> bool:
    if isinstance(value, dict):
        has_fields = not value or shape.is_mapping or not shape.names.isdisjoint(value)
        return has_fields and shape.allows(value)
    if isinstance(value, list):
        return shape.allows(value)
    # A scalar of any type may yet be mended, unless only objects and lists will do.
    return shape.allows(value) or not (shape.allows({}) or shape.allows([]))
