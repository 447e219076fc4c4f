"""A table's columns, as every writer takes them."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from pipeline.contract.schema.walk import Json, Schema, branches, items_of, properties_of, types_of
from pipeline.store.views.fields import Kind, kind_of_node

WriteRow: TypeAlias = Callable[[Sequence[Json]], None]
NestedKind: TypeAlias = Kind | list["NestedKind"] | dict[str, "NestedKind"]
"""A kind; a list that holds the shape of its items; or the shape of each key."""

CUT_MARK = "… [cut: too long for a cell]"
"""What ends a text that a workbook could not hold whole."""

_OPEN = ("additionalProperties", "patternProperties", "prefixItems")


class ColumnStyle(NamedTuple):
    """How a workbook shows a column that a person reads and fills in."""

    width: int
    choices: Sequence[Json] = ()


class Column(NamedTuple):
    name: str
    type: Literal["text", "integer", "number", "decimal", "boolean", "json", "any"]
    style: ColumnStyle | None = None
    shape: NestedKind | None = None
    """For Parquet, a finer type. That of an `any` column applies only if all its values fit."""


def shape_of(node: Schema, root: Schema, within: tuple[Schema, ...] = ()) -> NestedKind:
    """Find a node's shape. One that has none, such as a map or a tree, is `json`."""
    forms = [each for each in branches(node, root) if {"items", "properties"} & each.keys()]
    is_open = any(each.get(keyword) for each in branches(node, root) for keyword in _OPEN)
    if len(forms) == 1 and not is_open and forms[0] not in within:
        types, within = types_of(node, root) - {"null"}, (*within, *forms)
        if types == {"array"}:
            return [shape_of(items_of(node, root) or {}, root, within)]
        if types == {"object"} and (properties := properties_of(node, root)):
            return {name: shape_of(child, root, within) for name, child in properties.items()}
    return kind_of_node(node, root)


def encodable(text: str) -> str:
    """The text with any lone surrogate spelled out, as JSON would spell it."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()
