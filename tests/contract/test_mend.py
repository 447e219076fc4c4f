import pytest

from pipeline.contract.parsing.mend import drop_absent_nulls, mend_value
from pipeline.contract.parsing.shapes import Shape

TEXT, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


@pytest.mark.parametrize(
    ("schema", "value", "expected", "mend"),
    [
        ({"enum": ["low", "high"]}, " High\u200b", "high", "enum_case"),
        ({"anyOf": [{"const": "low"}, NULL]}, "LOW", "low", "enum_case"),
        ({"type": "boolean"}, "False", False, "boolean_as_string"),
        (INTEGER, " -3 ", -3, "number_as_string"),
        (INTEGER, "3.0", 3, "number_as_string"),
        ({"enum": [1, 2]}, "2", 2, "number_as_string"),
        ({"type": "number"}, "2.5", 2.5, "number_as_string"),
        (INTEGER, 3.0, 3, "whole_number"),
        ({"type": "array"}, '["a"]', ["a"], "nested_string"),
        ({"type": "object"}, '{"a": 1}', {"a": 1}, "nested_string"),
        ({"prefixItems": [TEXT, INTEGER]}, ["1", "1"], ["1", 1], "number_as_string"),
        ({"additionalProperties": INTEGER}, {"a": "1"}, {"a": 1}, "number_as_string"),
    ],
)
def test_mends_a_form_with_one_reading(schema, value, expected, mend):
    assert repr(mend_value(value, Shape.of(schema))) == repr((expected, [mend]))


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"enum": ["mb", "MB"]}, "Mb"),
        ({"anyOf": [{"enum": ["low"]}, TEXT]}, "LOW"),
        ({"anyOf": [INTEGER, {}]}, "3"),
        ({"type": "boolean"}, "yes"),
        ({"type": "boolean"}, 1),
        *[(INTEGER, text) for text in ("007", "1,000", "1.000", "2.5", "3 times", "", "1e999")],
        (INTEGER, 1e300),
        ({"type": "number"}, "NaN"),
        (TEXT, 7),
        ({"type": "array"}, "a, b"),
        ({"type": "array"}, '["a", "b'),
        ({"type": "array", "items": TEXT}, ["a", None]),
    ],
)
def test_leaves_alone_what_is_valid_or_in_doubt(schema, value):
    assert mend_value(value, Shape.of(schema)) == (value, [])


def test_a_union_is_mended_by_the_branch_that_its_tag_names():
    def branch(tag, size):
        return {"properties": {"kind": {"const": tag}, "size": size}, "required": ["kind"]}

    shape = Shape.of({"oneOf": [branch("shirt", TEXT), branch("shoe", INTEGER)]})
    assert mend_value({"kind": "Shoe", "size": "9"}, shape)[0] == {"kind": "shoe", "size": 9}
    assert mend_value({"kind": "Shirt", "size": "9"}, shape)[0] == {"kind": "shirt", "size": "9"}


def test_drops_only_the_nulls_that_mean_absent_at_any_depth():
    node = {
        "type": "object",
        "properties": {
            "name": TEXT,
            "note": TEXT,
            "nullable": {"anyOf": [TEXT, NULL]},
            "untyped": {},
            "children": {"type": "array", "items": {"allOf": [{"$ref": "#/$defs/Node"}]}},
        },
        "required": ["name"],
    }
    kept = {"name": None, "nullable": None, "untyped": None, "unknown": None}
    value = {"name": "3", "note": None, "children": [kept | {"note": None, "children": None}]}

    dropped = drop_absent_nulls(value, {"$ref": "#/$defs/Node", "$defs": {"Node": node}})

    assert dropped == {"name": "3", "children": [kept]}
    assert "note" in value


def test_a_null_is_judged_by_the_branch_that_the_object_belongs_to():
    contact = {"properties": {"email": TEXT, "note": TEXT}}
    event = {"properties": {"date": TEXT, "note": {"type": ["string", "null"]}}}
    schema = {"anyOf": [contact, event]}
    assert drop_absent_nulls({"email": "a", "note": None}, schema) == {"email": "a"}
    assert drop_absent_nulls({"date": "b", "note": None}, schema) == {"date": "b", "note": None}
