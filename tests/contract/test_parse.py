import pytest

from pipeline.contract.parsing.strict import loads_strict, parse_json
from pipeline.errors import ParseError


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"a": 1}', {"a": 1}),
        (" [1, 2]\n", [1, 2]),
        ('"text"', "text"),
        ("null", None),
        ("{}", {}),
        ('\ufeff{"a": 1}', {"a": 1}),
        ('```json\n{"a": 1}\n```', {"a": 1}),
        ('```\n{"a": 1}\n```', {"a": 1}),
        ("```json\n42\n```", 42),
        ("None found:\n```json\n[]\n```", []),
        ('Here: {"a": {"b": [{"c": null}]}}. Anything else?', {"a": {"b": [{"c": None}]}}),
        ('Here: {"a": "} ] \\" { ["} done', {"a": '} ] " { ['}),
        ('Here: {"a": "```json\\n{}\\n``` </think>"}', {"a": "```json\n{}\n``` </think>"}),
        ('See [1], [2-4], [0, 1) and {name}: {"a": 1}', {"a": 1}),
        ('It starts with "{" and reads {"a": 1}', {"a": 1}),
        ('Given {"x": 0}:\n```json\n{"a": 1}\n```', {"a": 1}),
        ("The numbers are [1, 2, 3].", [1, 2, 3]),
        ('The list is [{"a": 1}, {"a": 2}].', [{"a": 1}, {"a": 2}]),
        ('{"a": 1} {"a": 1}', {"a": 1}),
        ('{"a": 1, "a": 1}', {"a": 1}),
        ('<think>{"a": 0}</think>{"a": 1}', {"a": 1}),
    ],
)
def test_finds_well_formed_json(text, value):
    assert parse_json(text) == value


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "no_json"),
        ("I cannot help with that.", "no_json"),
        ("See [1]; the list would be [].", "no_json"),
        ('<think>{"a": 1}</think>', "no_json"),
        ("{", "cut_off"),
        ('{"a": {"b": 1}', "cut_off"),
        ('{"a": [1, 2], "b": tr', "cut_off"),
        ('[{"a": 1}, {"a"', "cut_off"),
        ('```json\n{"a": {"b": 1}\n```', "cut_off"),
        ('{"a": 1} or {"a', "cut_off"),
        ("{'a': 1}", "malformed_json"),
        ("{'a': {\"b\": 1}}", "malformed_json"),
        ('{a: {"b": 1}}', "malformed_json"),
        ('{"a": 1,}', "malformed_json"),
        ('{"a": oops, "b": {"c": 1}}', "malformed_json"),
        ('[oops, {"c": 1}]', "malformed_json"),
        ('{"a": 1}, "b": 2}', "malformed_json"),
        ('"a": 1, "b": {"c": 2}}', "malformed_json"),
        ('{"a": "type "} to close"}', "malformed_json"),
        ('{"a": NaN}', "malformed_json"),
        ('{"a": 1, "a": 2}', "duplicate_key"),
        ('{"a": 1} {"a": 2}', "multiple_outputs"),
        ('```json\n{"a": 1}\n```\nOr rather {"a": 2}', "multiple_outputs"),
    ],
)
def test_refuses_anything_but_one_whole_value(text, code):
    with pytest.raises(ParseError) as caught:
        parse_json(text)
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (" ", "no_json"),
        ('{"a": 1} thanks', "malformed_json"),
        ("[1,]", "malformed_json"),
        ("[NaN]", "malformed_json"),
        ("[-Infinity]", "malformed_json"),
        ("[1e999]", "malformed_json"),
        pytest.param("[" + "9" * 5000 + "]", "malformed_json", id="endless integer"),
        pytest.param("[" * 129 + "]" * 129, "malformed_json", id="too deep"),
        pytest.param("[" * 100_000 + "]" * 100_000, "malformed_json", id="far too deep"),
        ('{"a": 1, "a": true}', "duplicate_key"),
        ('{"a": 1', "cut_off"),
    ],
)
def test_strict_reading_refuses(text, code):
    with pytest.raises(ParseError) as caught:
        loads_strict(text)
    assert caught.value.code == code


def test_strict_reading_takes_wide_values_and_surrogate_pairs():
    assert loads_strict("[" + "[]," * 500 + '"\\ud83d\\ude00"]') == [[]] * 500 + ["😀"]


def test_the_message_says_what_and_where():
    with pytest.raises(ParseError, match=r"line 3, column 8, at 'oops.*expected a string"):
        parse_json('Here:\n{"a": 1,\n  "b": oops}')
