"""Each provider's documented rules for a schema, written apart from the code that keeps them."""

import re

NOTES = {"title", "description"}
CORE = NOTES | {"type", "enum", "anyOf", "$ref", "$defs", "items"}
OBJECT = {"properties", "required", "additionalProperties"}
BOUNDS = {"minimum", "maximum", "minItems", "maxItems"}
FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}


def nodes(node):
    yield node
    children = [
        *node.get("properties", {}).values(),
        *node.get("$defs", {}).values(),
        *node.get("anyOf", ()),
        *node.get("prefixItems", ()),
        node.get("items"),
        node.get("additionalProperties"),
    ]
    for child in children:
        if isinstance(child, dict):
            yield from nodes(child)


def has_cycle(schema, only_required=False):
    def leads_back(node, trail):
        if "$ref" in node:
            name = node["$ref"].removeprefix("#/$defs/")
            return name in trail or leads_back(schema["$defs"][name], {*trail, name})
        properties = node.get("properties", {})
        names = node.get("required", ()) if only_required else properties
        children = [*map(properties.get, names), *node.get("anyOf", ()), node.get("items", {})]
        return any(leads_back(child, trail) for child in children if child)

    return any(leads_back(start, set()) for start in [schema, *schema.get("$defs", {}).values()])


def check_plain_root(schema):
    assert schema["type"] == "object"
    assert not schema.keys() & {"anyOf", "oneOf", "allOf", "not", "enum", "$ref"}


def check_closed(schema, keywords, formats):
    check_plain_root(schema)
    for node in nodes(schema):
        assert node.keys() <= CORE | OBJECT | keywords
        assert len(node.keys() & {"type", "anyOf", "$ref"}) == 1
        assert node.get("format", "date") in formats
        assert not re.search(r"\(\?<?[=!]|\\[1-9b]", node.get("pattern", ""))
        assert not any(isinstance(value, dict | list) for value in node.get("enum", ()))
        if node.get("type") == "object":
            assert node["additionalProperties"] is False
        if node.get("type") == "array":
            assert node["items"]
        if "$ref" in node:
            assert node["$ref"].removeprefix("#/$defs/") in schema["$defs"]


def check_openai(schema):
    numbers = {"exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
    check_closed(schema, BOUNDS | numbers | {"pattern", "format"}, FORMATS)
    for node in nodes(schema):
        assert "$ref" not in node or len(node) == 1
        if node.get("type") == "object":
            assert node["required"] == list(node["properties"])


def check_anthropic(schema):
    check_closed(schema, {"minItems", "pattern", "format"}, FORMATS | {"uri"})
    assert not has_cycle(schema)
    optional = unions = 0
    for node in nodes(schema):
        assert node.get("minItems", 0) <= 1
        for name, child in node.get("properties", {}).items():
            optional += name not in node.get("required", ())
            unions += "anyOf" in child or isinstance(child.get("type"), list)
    assert optional <= 24
    assert unions <= 16


def check_gemini(schema):
    check_plain_root(schema)
    for node in nodes(schema):
        assert node.keys() <= CORE | OBJECT | BOUNDS | {"format", "prefixItems"}
        assert "$ref" not in node or len(node) == 1
        assert all(type(value) in (str, int, float) for value in node.get("enum", ()))
    assert not has_cycle(schema, only_required=True)
