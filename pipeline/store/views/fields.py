"""A record as typed columns, for views and exports."""

from typing import Literal, NamedTuple, TypeAlias

from pipeline.contract.schema.walk import (
    Json,
    Schema,
    branches,
    items_of,
    properties_of,
    types_of,
    value_at,
)

Kind: TypeAlias = Literal["text", "integer", "number", "boolean", "date", "timestamp", "json"]


class Field(NamedTuple):
    name: str
    kind: Kind
    key: str | None
    """None where the value is no object, and so is the one column itself."""
    items: Schema | None = None
    """For a list, the schema of its items."""

    def value_in(self, record: Json) -> Json:
        return record if self.key is None else value_at(record, [self.key])


def fields_of(node: Schema, root: Schema) -> list[Field]:
    if properties := properties_of(node, root):
        return [
            Field(name, _kind(child, root), name, items_of(child, root))
            for name, child in properties.items()
        ]
    items = items_of(node, root)
    return [Field("value" if items is None else "items", _kind(node, root), None, items)]


def _kind(node: Schema, root: Schema) -> Kind:
    types = types_of(node, root) - {"null"}
    if types == {"string"}:
        formats = {b.get("format") for b in branches(node, root) if "string" in b.get("type", ())}
        return (
            "date" if formats == {"date"} else "timestamp" if formats == {"date-time"} else "text"
        )
    if types == {"boolean"}:
        return "boolean"
    if types == {"integer"}:
        return "integer"
    return "number" if types and types <= {"integer", "number"} else "json"
