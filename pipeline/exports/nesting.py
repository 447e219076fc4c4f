"""A field's type in depth, for formats that have lists and structures."""

from typing import TypeAlias

from pipeline.contract.schema.walk import Schema, branches, items_of, properties_of, types_of
from pipeline.store.views.fields import Kind, kind_of_node

NestedKind: TypeAlias = Kind | list["NestedKind"] | dict[str, "NestedKind"]
"""A kind; a list that holds the shape of its items; or the shape of each key."""

_OPEN = ("additionalProperties", "patternProperties", "prefixItems")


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
