"""A schema's normal form: what it asks of the model, however it happened to be printed."""

import json

from pipeline.contract.schema.walk import Json, Schema, map_children, resolve

_MEANINGFUL = frozenset(
    """
    type enum const description default examples format pattern minLength maxLength
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
    items prefixItems minItems maxItems uniqueItems contains minContains maxContains
    properties required additionalProperties patternProperties propertyNames
    minProperties maxProperties dependentRequired dependentSchemas
    unevaluatedItems unevaluatedProperties anyOf oneOf allOf not if then else x-code
    """.split()  # noqa: SIM905
)
_SAYS_NOTHING: Schema = {
    "additionalProperties": True,
    "default": None,
    "items": {},
    "properties": {},
    "required": [],
}


def normal_form(schema: Schema) -> Json:
    """The form has no titles, no names of definitions, and no order in what is a set."""
    return _normalise(schema, schema, ())


def _normalise(node: Schema, root: Schema, entered: tuple[str, ...]) -> Schema:
    if len(node.get("allOf", ())) == 1 and "properties" not in node:
        [only] = node["allOf"]
        if isinstance(only, dict) and "$ref" in only:
            node = only | {key: value for key, value in node.items() if key != "allOf"}
    if reference := node.get("$ref"):
        if reference in entered:
            return {"recurs": entered.index(reference)}
        entered = (*entered, reference)
    kept = {
        key: value
        for key, value in resolve(node, root).items()
        if key in _MEANINGFUL and (key, value) not in _SAYS_NOTHING.items()
    }
    normal = map_children(kept, lambda child: _normalise(child, root, entered))
    if "const" in normal:
        normal["enum"] = [normal.pop("const")]
    if "enum" in normal:
        normal.pop("type", None)
    if normal.get("anyOf") and all(_is_bare_type(branch) for branch in normal["anyOf"]):
        normal["type"] = [branch["type"] for branch in normal.pop("anyOf")]
    for keyword in ("type", "enum", "required", "anyOf", "oneOf", "allOf"):
        if isinstance(normal.get(keyword), list):
            normal[keyword] = sorted(normal[keyword], key=lambda v: json.dumps(v, sort_keys=True))
    return {key: int(value) if _is_whole(value) else value for key, value in normal.items()}


def _is_bare_type(branch: Json) -> bool:
    return isinstance(branch, dict) and list(branch) == ["type"] and isinstance(branch["type"], str)


def _is_whole(value: Json) -> bool:
    return isinstance(value, float) and value.is_integer()
