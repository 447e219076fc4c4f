"""A schema's declared defaults: putting them into a record, and taking them out again."""

from pipeline.contract.schema.walk import (
    Json,
    Schema,
    branches,
    copy_of,
    items_of,
    properties_of,
    resolve,
    type_of,
    types_of,
)


def with_defaults(value: Json, node: Schema | bool, root: Schema) -> Json:
    """A copy in which each omitted field has its default."""
    node = resolve(node, root)
    if isinstance(value, list):
        value = [with_defaults(item, node.get("items", {}), root) for item in value]
    elif isinstance(value, dict):
        value = dict(value)
        for name, child in node.get("properties", {}).items():
            if name in value:
                value[name] = with_defaults(value[name], child, root)
            elif "default" in (declared := resolve(child, root)):
                value[name] = copy_of(declared["default"])
    else:
        return value
    for branch in (*node.get("allOf", ()), *_sole_alternative(value, node, root)):
        value = with_defaults(value, branch, root)
    return value


def without_defaults(value: Json, node: Schema, root: Schema) -> Json:
    """A copy without the fields that hold their default, which need not be a valid value."""
    if isinstance(value, list):
        items = items_of(node, root) or {}
        return [without_defaults(item, items, root) for item in value]
    if not isinstance(value, dict):
        return value
    fields = properties_of(node, root)
    return {
        name: without_defaults(item, fields.get(name, {}), root)
        for name, item in value.items()
        if not _is_default(item, fields.get(name, {}), root)
    }


def _sole_alternative(value: Json, node: Schema, root: Schema) -> list[Schema]:
    """The one branch of a union that the value's type leaves, as for an optional object."""
    alternatives = (*node.get("anyOf", ()), *node.get("oneOf", ()))
    kind = type_of(value)
    possible = [branch for branch in alternatives if kind in (types_of(branch, root) or {kind})]
    return possible if len(possible) == 1 else []


def _is_default(value: Json, node: Schema, root: Schema) -> bool:
    declared = list(branches(node, root))
    # A tag must stay, since it says which member of a union the object is.
    is_tag = any("const" in branch for branch in declared)
    defaults = [branch["default"] for branch in declared if "default" in branch]
    return not is_tag and any(value == d and type(value) is type(d) for d in defaults)
