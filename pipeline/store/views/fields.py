"""A record as typed columns, for views and exports."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from pipeline.contract.numbers import is_decimal
from pipeline.contract.schema.walk import (
    Json,
    Schema,
    branches,
    items_of,
    properties_of,
    types_of,
    value_at,
)

Kind: TypeAlias = Literal[
    "text", "integer", "number", "decimal", "boolean", "date", "timestamp", "json"
]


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
            Field(name, kind_of_node(child, root), name, items_of(child, root))
            for name, child in properties.items()
        ]
    items = items_of(node, root)
    return [Field("value" if items is None else "items", kind_of_node(node, root), None, items)]


def big_integers(records: Iterable[Json], schema: Schema) -> set[str]:
    """The integer fields, as `field` or `list.field`, in which a record has over 64 bits."""
    fields = fields_of(schema, schema)
    own = [field for field in fields if field.kind == "integer"]
    listed = [
        (field, part)
        for field in fields
        if field.items is not None
        for part in fields_of(field.items, schema)
        if part.kind == "integer"
    ]
    found: set[str] = set()
    for record in records if own or listed else ():
        found.update(field.name for field in own if _is_big(field.value_in(record)))
        for field, part in listed:
            items = field.value_in(record)
            if isinstance(items, list) and any(_is_big(part.value_in(item)) for item in items):
                found.add(f"{field.name}.{part.name}")
    return found


def _is_big(value: Json) -> bool:
    return isinstance(value, int) and not -(2**63) <= value < 2**63


def kind_of_node(node: Schema, root: Schema) -> Kind:
    if is_decimal(node, root):
        return "decimal"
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
