import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema_rs import Draft202012Validator

from pipeline.contract.dialects.subsets import ANTHROPIC, AZURE, GEMINI, GRAMMAR, OPENAI
from pipeline.contract.dialects.translate import NotStrict, lenient, translate
from tests.contract.dialect_rules import (
    check_anthropic,
    check_gemini,
    check_openai,
    check_plain_root,
)

TEXT, NUMBER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
RULES = [(OPENAI, check_openai), (ANTHROPIC, check_anthropic), (GEMINI, check_gemini)]


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def optional(**properties):
    return {"type": "object", "properties": properties}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def holding(value, **definitions):
    return record(value=value) | ({"$defs": definitions} if definitions else {})


def rewritten(schema, dialect):
    return translate([schema], dialect).schemas[0]


def accepts(schema, value):
    return Draft202012Validator(schema).is_valid(value)


TREE = holding(
    ref("Node"), Node=record(name=TEXT, children={"type": "array", "items": ref("Node")})
)

# A schema, values that it must still accept, and one that it must still refuse.
AWKWARD = {
    "extension": (
        holding({"allOf": [ref("Base"), record(age=NUMBER)]}, Base=record(name=TEXT)),
        [{"name": "a", "age": 1}],
        {"name": "a"},
    ),
    "properties beside a reference": (
        holding(ref("Base") | record(age=NUMBER), Base=record(name=TEXT)),
        [{"name": "a", "age": 1}],
        {"age": 1},
    ),
    "one property in two parts": (
        holding({"allOf": [record(a=record(x=TEXT)), record(a=record(y=TEXT))]}),
        [{"a": {"x": "", "y": ""}}],
        {"a": {"x": ""}},
    ),
    "described reference": (
        holding(ref("Mood") | {"description": "How it feels"}, Mood={"enum": ["good", "bad"]}),
        ["good"],
        "fair",
    ),
    "tagged union": (
        holding(
            {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}},
            Cat=record(kind={"const": "cat"}, lives=NUMBER),
            Dog=record(kind={"const": "dog"}),
        ),
        [{"kind": "cat", "lives": 9}, {"kind": "dog"}],
        {"kind": "cat"},
    ),
    "union beside properties": (
        holding(record(id=NUMBER) | {"oneOf": [record(a=TEXT), record(b=TEXT)]}),
        [{"id": 1, "a": ""}, {"id": 1, "b": ""}],
        {"a": ""},
    ),
    "union of constraints": (
        holding(TEXT | {"anyOf": [{"maxLength": 1}, {"minLength": 3}]}),
        ["a", "abc"],
        1,
    ),
    "several types": (holding({"type": ["string", "number", "null"]}), ["a", 1.5, None], True),
    "mixed enum": (holding({"enum": ["a", 1, None, True]}), ["a", 1, None, True], "b"),
    "tuple": (
        holding({"type": "array", "prefixItems": [TEXT, NUMBER], "minItems": 2, "maxItems": 2}),
        [["a", 1]],
        [None, None],
    ),
    "condition": (
        holding(record(a=TEXT) | {"if": record(a={"const": "x"}), "then": {"required": ["a"]}}),
        [{"a": "x"}],
        {"a": 1},
    ),
    "fancy string": (holding(TEXT | {"pattern": "^(?!x)", "format": "iri"}), ["a"], 1),
    "properties named like keywords": (
        holding(record(default=TEXT, oneOf=TEXT, pattern=NUMBER, properties=TEXT)),
        [{"default": "", "oneOf": "", "pattern": 1, "properties": ""}],
        {"oneOf": "", "pattern": 1, "properties": ""},
    ),
}


@pytest.mark.parametrize(("dialect", "check"), RULES, ids=["openai", "anthropic", "gemini"])
@pytest.mark.parametrize("case", AWKWARD)
def test_an_awkward_schema_keeps_the_rules_and_its_meaning(case, dialect, check):
    original, good, bad = AWKWARD[case]
    untouched = copy.deepcopy(original)
    schema = rewritten(original, dialect)
    check(schema)
    assert all(accepts(schema, {"value": value}) for value in good)
    assert not accepts(schema, {"value": bad})
    assert original == untouched


NEVER_STRICT = {
    "map": ({"type": "object", "additionalProperties": NUMBER}, {"a": 1}),
    "bare object": ({"type": "object"}, {"a": 1}),
    "patterned keys": (
        {"patternProperties": {"^x": NUMBER}, "additionalProperties": False},
        {"x1": 1},
    ),
    "anything": ({}, [1]),
    "list of anything": ({"type": "array"}, [1]),
    "required but undeclared": (optional(a=TEXT) | {"required": ["b"]}, {"b": 1}),
    "declared only in a condition": (
        record(a=TEXT) | {"if": {}, "then": record(b=TEXT)},
        {"a": "", "b": ""},
    ),
    "constant list": ({"const": [1]}, [1]),
}


@pytest.mark.parametrize("case", NEVER_STRICT)
def test_what_closing_would_break_is_not_made_strict(case):
    inner, value = NEVER_STRICT[case]
    for dialect in (OPENAI, ANTHROPIC):
        with pytest.raises(NotStrict):
            translate([holding(inner)], dialect)
    assert accepts(rewritten(holding(inner), GEMINI), {"value": value})
    assert accepts(lenient(holding(inner)), {"value": value})


def test_openai_spells_optional_as_nullable():
    (schema,), null_means_absent = translate([optional(a={"enum": ["x"], "title": "A"})], OPENAI)
    assert schema["required"] == ["a"]
    assert schema["properties"]["a"] == {"anyOf": [TEXT | {"enum": ["x"]}, NULL], "title": "A"}
    assert null_means_absent


def test_a_null_that_was_always_allowed_keeps_its_meaning():
    assert not translate([optional(a={"anyOf": [TEXT, NULL]})], OPENAI).null_means_absent


def test_anthropic_keeps_optional_properties():
    (schema,), null_means_absent = translate([optional(a=TEXT)], ANTHROPIC)
    assert accepts(schema, {})
    assert not null_means_absent


def test_constraints_that_are_left_out_are_told_in_words():
    score = NUMBER | {"minimum": 1, "maximum": 5, "default": 3, "description": "Stars."}
    assert rewritten(holding(score), ANTHROPIC)["properties"]["value"] == NUMBER | {
        "description": 'Stars. {"minimum": 1, "maximum": 5, "default": 3}'
    }
    assert rewritten(holding(score), OPENAI)["properties"]["value"]["maximum"] == 5


def test_recursion_in_each_dialect():
    check_openai(rewritten(TREE, OPENAI))
    assert rewritten(TREE, GEMINI)["$defs"]["Node"]["required"] == ["name"]
    with pytest.raises(NotStrict, match="recursive"):
        translate([TREE], ANTHROPIC)


def test_a_definition_that_extends_itself_is_not_unfolded_for_ever():
    node = optional(next={"allOf": [ref("Node"), record(extra=TEXT)]})
    schema = holding(ref("Node"), Node=node)
    with pytest.raises(NotStrict, match="recursive"):
        translate([schema], OPENAI)
    assert accepts(rewritten(schema, GEMINI), {"value": {"next": {"extra": ""}}})


def test_unions_are_not_multiplied_out_without_end():
    unions = [{"oneOf": [record(**{f"{side}{n}": TEXT}) for side in "ab"]} for n in range(30)]
    with pytest.raises(NotStrict, match="intricate"):
        translate([holding({"allOf": unions})], OPENAI)


def many(count, child):
    return {f"field{n}": child for n in range(count)}


def nested(levels):
    return record(inner=nested(levels - 1)) if levels else TEXT


@pytest.mark.parametrize(
    ("dialect", "build", "limit"),
    [
        (ANTHROPIC, lambda n: optional(**many(n, TEXT)), 24),
        (ANTHROPIC, lambda n: record(**many(n, {"type": ["string", "null"]})), 16),
        (OPENAI, nested, 10),
        (OPENAI, lambda n: holding({"enum": list(range(n))}), 1000),
        (OPENAI, lambda n: holding({"enum": [f"{i:060}" for i in range(n)]}), 250),
        (AZURE, lambda n: record(**many(n, TEXT)), 100),
        (AZURE, nested, 5),
    ],
)
def test_size_limits(dialect, build, limit):
    translate([build(limit)], dialect)
    with pytest.raises(NotStrict, match="are allowed"):
        translate([build(limit + 1)], dialect)


def test_anthropic_counts_over_the_whole_request():
    with pytest.raises(NotStrict, match="26 optional properties"):
        translate([optional(**many(13, TEXT))] * 2, ANTHROPIC)


def test_grammars_keep_short_bounds_but_no_patterns():
    schema = record(a=TEXT | {"maxLength": 80, "pattern": r"\d"}, b=TEXT | {"maxLength": 9999})
    a, b = rewritten(schema, GRAMMAR)["properties"].values()
    assert (a["maxLength"], "pattern" in a, "maxLength" in b) == (80, False, False)


def test_a_union_at_the_root_becomes_optional_properties():
    original = record(id=NUMBER) | {"oneOf": [record(a=TEXT), record(b=TEXT)]}
    for schema in (lenient(original), rewritten(original, ANTHROPIC)):
        check_plain_root(schema)
        assert list(schema["properties"]) == ["id", "a", "b"]
        assert accepts(schema, {"id": 1, "b": ""})


def test_a_lenient_array_has_items():
    assert lenient(holding({"type": "array"}))["properties"]["value"]["items"] == {}


KEYS = st.sampled_from("ab")
TYPES = st.sampled_from(["object", "array", "string", "integer", "number", "null"])
SCALARS = st.sampled_from([None, 0, 2, 1.5, "", "ab"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=4
)


def compound(inner):
    several = st.lists(inner, min_size=1, max_size=2)
    keywords = {
        "type": TYPES | st.lists(TYPES, min_size=1, max_size=3, unique=True),
        "properties": st.dictionaries(KEYS, inner),
        "patternProperties": st.dictionaries(KEYS, inner),
        "required": st.lists(KEYS, unique=True),
        "enum": st.lists(SCALARS, min_size=1, max_size=3),
        "maxItems": st.integers(1, 2),
        "$ref": st.just("#/$defs/Shared"),
        **dict.fromkeys(["anyOf", "oneOf", "allOf", "prefixItems"], several),
        **dict.fromkeys(["items", "additionalProperties", "not"], inner),
    }
    chosen = st.lists(st.sampled_from(list(keywords)), min_size=1, max_size=3, unique=True)
    nodes = chosen.flatmap(lambda names: st.fixed_dictionaries({n: keywords[n] for n in names}))
    return nodes.map(with_implied_type)


def with_implied_type(node):
    """Dialects take `properties` to mean an object and `items` a list, as authors do."""
    if node.keys() & {"properties", "patternProperties", "additionalProperties"}:
        return {"type": "object"} | node
    return {"type": "array"} | node if node.keys() & {"items", "prefixItems"} else node


LEAVES = st.sampled_from([TEXT, NUMBER, NULL, record(a=TEXT), optional(b=NUMBER), True, False])


@settings(max_examples=150)
@given(st.recursive(LEAVES, compound, max_leaves=5), st.lists(VALUES, min_size=6, max_size=6))
def test_any_schema_keeps_the_rules_and_open_dialects_only_loosen(inner, values):
    original = holding(inner, Shared=optional(a=NUMBER))
    for dialect, check in RULES:
        try:
            schema = rewritten(original, dialect)
        except NotStrict:
            assert dialect.closed
        else:
            check(schema)
    for schema in (rewritten(original, GEMINI), rewritten(original, GRAMMAR), lenient(original)):
        for value in values:
            assert accepts(schema, {"value": value}) or not accepts(original, {"value": value})
