"""Variants of a type's pydantic core schema, for values that have been validated before.

Pydantic has no way to load a value without validating it, and a validator that transforms, say
dollars to cents, must not see its own result.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any, TypeAlias

Core: TypeAlias = dict[str, Any]

_CHILDREN = frozenset(
    """
    schema items_schema keys_schema values_schema extras_schema arguments_schema definitions
    choices steps lax_schema strict_schema json_schema python_schema fields
    """.split()  # noqa: SIM905
)
_CONSTRAINTS = frozenset(
    "le lt ge gt multiple_of min_length max_length pattern max_digits decimal_places".split()  # noqa: SIM905
)


def nodes(core: Core) -> list[Core]:
    found: list[Core] = []

    def note(node: Core) -> Core:
        found.append(node)
        return _map_children(node, note)

    note(core)
    return found


def fields(core: Core) -> Iterator[tuple[str, Core]]:
    """Yield each field of each class in the type, with its name in Python."""
    for node in nodes(core):
        yield from _own_fields(node)


def asked_name(name: str, field: Core) -> str:
    """The name under which the JSON Schema, and so the model, knows a field."""
    alias = field.get("validation_alias", name)
    if isinstance(alias, str):
        return alias
    return next((path[0] for path in alias if isinstance(path, list) and len(path) == 1), name)


def stored_name(name: str, field: Core) -> str:
    return str(field.get("serialization_alias", name))


def is_excluded(field: Core) -> bool:
    return any(map(field.get, ("serialization_exclude", "serialization_exclude_if", "init_only")))


def is_users_validator(node: Core) -> bool:
    """Whether the node runs a user's function, and not pydantic's own or a type's constructor."""
    if not node.get("type", "").startswith("function-"):
        return False
    function = node["function"]["function"]
    function = function.func if isinstance(function, partial) else function
    owner = getattr(function, "__self__", None)
    if isinstance(owner, type):
        return not hasattr(owner, "__get_pydantic_core_schema__") or hasattr(owner, "model_fields")
    module = getattr(function, "__module__", None) or ""
    return not isinstance(function, type) and not module.startswith("pydantic")


def runs_users_code(node: Core) -> bool:
    return is_users_validator(node) or bool(node.get("post_init") or node.get("custom_init"))


def for_writing_as_asked(node: Core) -> Core:
    """Adapt a core schema for writing records.

    It writes every field, under the name that the model knows.
    """
    node = _map_children(node, for_writing_as_asked)
    for name, field in _own_fields(node):
        field["serialization_alias"] = asked_name(name, field)
        field.pop("serialization_exclude", None)
        field.pop("serialization_exclude_if", None)
    return node


def for_loading(node: Core, is_transformed: bool = False) -> Core:
    """Adapt a core schema for loading records.

    It builds the type from a record under either of its names, and changes no value.
    """
    if is_users_validator(node):
        # A plain validator replaces its field's schema, which only its serializer still has.
        inner = node.get("schema") or node.get("serialization", {}).get("schema")
        if inner is None:
            return node
        loading = for_loading(inner, is_transformed or node["type"] != "function-before")
        if node["type"] == "function-after" and _has_private_attributes(inner):
            return _then(loading, node["function"]["function"], node)
        return {"type": "chain", "steps": [loading], **_reference(node)}

    node = _map_children(
        node, partial(for_loading, is_transformed=is_transformed or runs_users_code(node))
    )
    if is_transformed:  # The constraints held for the value that the validator was given.
        node = {key: value for key, value in node.items() if key not in _CONSTRAINTS}
    for name, field in _own_fields(node):
        field["validation_alias"] = [[asked_name(name, field)], [stored_name(name, field)]]
        if is_excluded(field) and field["schema"]["type"] != "default":
            nullable = {"type": "nullable", "schema": field["schema"]}
            field["schema"] = {"type": "default", "schema": nullable, "default": None}
            field.pop("required", None)
    if node.get("computed_fields") and node.get("extra_behavior") != "allow":
        node["extra_behavior"] = "ignore"
    if node.get("type") == "default":
        node["validate_default"] = False
    node.pop("custom_init", None)
    if post_init := node.pop("post_init", None):
        inner = {key: value for key, value in node.items() if key != "ref"}
        arguments = () if post_init is True else (None,)
        method = "__post_init__" if post_init is True else post_init
        return _then(inner, lambda instance: getattr(instance, method)(*arguments), node)
    return node


def _then(inner: Core, set_up: Callable[[Any], object], replaced: Core) -> Core:
    """Run code that may set attributes beside the fields, and undo what it does to the fields."""

    def run(instance: Any) -> Any:
        kind = type(instance)
        names = getattr(kind, "__pydantic_fields__", None) or getattr(
            kind, "__dataclass_fields__", ()
        )
        saved = {
            name: deepcopy(getattr(instance, name)) for name in names if hasattr(instance, name)
        }
        with suppress(ValueError, TypeError, AssertionError):
            set_up(instance)
        for name, value in saved.items():
            object.__setattr__(instance, name, value)
        return instance

    function = {"type": "no-info", "function": run}
    return {"type": "function-after", "function": function, "schema": inner, **_reference(replaced)}


def _has_private_attributes(node: Core) -> bool:
    if node["type"].startswith("function-") and "schema" in node:
        return _has_private_attributes(node["schema"])
    return bool(getattr(node.get("cls"), "__private_attributes__", None))


def _own_fields(node: Core) -> list[tuple[str, Core]]:
    if node.get("type") == "dataclass-args":
        return [(field["name"], field) for field in node["fields"]]
    return list(node["fields"].items()) if isinstance(node.get("fields"), dict) else []


def _map_children(node: Core, change: Callable[[Core], Core]) -> Core:
    def visit(child: Any) -> Any:
        if isinstance(child, list | tuple):
            return type(child)(map(visit, child))
        return change(child) if isinstance(child, dict) else child

    copy = dict(node)
    for key in _CHILDREN & node.keys():
        is_named = key in ("fields", "choices") and isinstance(node[key], dict)
        copy[key] = {k: visit(v) for k, v in node[key].items()} if is_named else visit(node[key])
    return copy


def _reference(node: Core) -> Core:
    """What a node's replacement needs so that others still find it."""
    return {"ref": node["ref"]} if "ref" in node else {}
