import json

import pytest

from pipeline.contract.parsing.answer import read_reply
from pipeline.errors import ContractError, MultipleOutputsError
from tests.contract.replies import DATA, ENTITIES, FEEDBACK, SCHEMAS, outcome, read

CASES = [json.loads(line) for line in (DATA / "replies.jsonl").read_bytes().splitlines()]

RECORD = {"sentiment": "negative", "key_issues": ["late"], "requires_followup": True}
ANSWER = json.dumps(RECORD)
DRAFT = json.dumps(RECORD | {"sentiment": "neutral"})

LAX = {
    "title": "Person",
    "type": "object",
    "properties": {"name": {"type": "string"}, "title": {"type": "string"}},
}
NAMES = {"type": "array", "items": {"type": "string"}}
NUMBERS = {"type": "array", "items": {"type": "integer"}}
PEOPLE = {"type": "array", "items": LAX}


def with_issues(written):
    return ANSWER.replace('"late"', written)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_hard_replies_give_their_record_or_a_failure(case):
    result = outcome(case["reply"], SCHEMAS[case["schema"]])
    assert (None if isinstance(result, str) else result) == case["expect"]


@pytest.mark.parametrize(
    ("reply", "mends"),
    [
        (ANSWER, ""),
        (f"```\n{ANSWER}\n```", "fence"),
        (f"~~~json\n{ANSWER}\n~~~", "fence"),
        (f"```json {ANSWER}```", "fence"),
        (f"```json\n{ANSWER}", "fence"),
        (f"Fill in {{name}} :-[ as in [a](b), [1-3] or {{x: y}}: {ANSWER}", "prose"),
        (f'The log says {{"status": 500}}, so: {ANSWER}', "prose"),
        (f'{ANSWER}\nI chose {{"sentiment": "negative"}} for its tone.', "prose"),
        (f'```text\n{{"level": "err\n```\n```json\n{ANSWER}\n```', "fence prose"),
        (f"The `<think>` tag is absent. {ANSWER}", "prose"),
        (f"{{{ANSWER}}}", "prose"),
        (f"{ANSWER}<|im_end|>", "prose"),
        (f"<answer>{ANSWER}</answer>", "prose"),
        (f'Form: {{"sentiment": ..., "key_issues": [...]}}\n{ANSWER}', "prose"),
        (f"<thinking>{DRAFT}</thinking>{ANSWER}", "reasoning"),
        (f"<Reasoning>{DRAFT[:30]}</Reasoning>{ANSWER}", "reasoning"),
        (f"[THINK]{DRAFT}[/THINK]{ANSWER}", "reasoning"),
        (f"◁think▷{DRAFT}◁/think▷{ANSWER}", "reasoning"),
        (f"<think>a</think><think>{DRAFT}</think>{ANSWER}", "reasoning"),
        (f"<think>a </think> tag, so {DRAFT}</think>{ANSWER}", "reasoning"),
        (f"{ANSWER}<think>{DRAFT}</think>", "reasoning"),
        (f"Perhaps {DRAFT[:18]}\n</think>\n{ANSWER}", "reasoning"),
        (f'Perhaps {{"sentiment": hmm</think>{ANSWER}', "reasoning"),
        (f"analysisTry {DRAFT}assistantfinal{ANSWER}", "reasoning"),
        (
            f"<|channel|>analysis<|message|>{DRAFT}<|end|>"
            f"<|start|>assistant<|channel|>final<|message|>{ANSWER}<|return|>",
            "reasoning prose",
        ),
        (json.dumps(FEEDBACK["properties"]) + ANSWER, "prose"),
        (f"{FEEDBACK}\n{ANSWER}", "prose schema_echo"),
        (
            '{"sentiment": "positive|neutral|negative", "key_issues": ["<issue>"], '
            f'"requires_followup": true}}\n{ANSWER}',
            "prose schema_echo",
        ),
        (f"{ANSWER}\n{RECORD}", "prose repeated"),
        (f"[{ANSWER}, {ANSWER}]", "repeated list_wrapper"),
        (ANSWER.replace("}", ",\n}"), "trailing_comma"),
        (with_issues('/* a "b" } */ "late" /* c */'), "comments"),
        (with_issues('"late" # it\'s "very" late\n'), "comments"),
        (with_issues('"late", // only one\n'), "comments trailing_comma"),
        (repr(RECORD), "single_quotes python_literals"),
        (ANSWER.replace('["late"]', '("late",)'), "python_literals trailing_comma"),
        (ANSWER.replace('"sentiment"', "sentiment"), "unquoted_keys"),
        (ANSWER.translate(str.maketrans("{}[]:,", "｛｝［］：，")), "full_width_punctuation"),
        (ANSWER.replace('"sentiment": "negative"', "“sentiment”: “negative”"), "curly_quotes"),
        (ANSWER.replace(" ", "\u200b\u00a0"), "invisible_characters"),
        (ANSWER.replace("sentiment", "\u200bsentiment"), "invisible_characters"),
        (json.dumps(json.dumps(ANSWER)), "double_encoded"),
        (json.dumps(f"```json\n{ANSWER}\n```"), "double_encoded"),
        (f"Here: {json.dumps(ANSWER)}", "prose over_escaped"),
        (json.dumps(json.dumps(RECORD, indent=1))[1:-1], "over_escaped"),
        (ANSWER.replace('["late"]', "\"['late']\""), "nested_string single_quotes"),
        (f'{{"Feedback": {ANSWER}}}', "wrapper"),
        (f'{{"result": {{"data": [{ANSWER}]}}}}', "wrapper list_wrapper"),
        (f'{{"type": "object", "properties": {ANSWER}, "required": ["sentiment"]}}', "wrapper"),
        (f'<tool_call>{{"name": "save", "arguments": {ANSWER}}}</tool_call>', "prose wrapper"),
        (f'[TOOL_CALLS][{{"name": "f", "parameters": {ANSWER}}}]', "prose list_wrapper wrapper"),
        (
            json.dumps({"type": "function", "function": {"name": "f", "arguments": ANSWER}}),
            "wrapper double_encoded",
        ),
        (ANSWER.replace("{", '{"sentiment": "negative", '), ""),
        (ANSWER.replace("true", '"True"'), "boolean_as_string"),
        (ANSWER.replace("negative", " Negative "), "enum_case"),
        (ANSWER.replace("{", '{"product": null, '), "null_for_optional"),
    ],
)
def test_recovers_the_record_and_lists_the_mends(reply, mends):
    assert read(reply) == (RECORD, tuple(mends.split()))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"a\tb"', "a\tb"),
        (r'"it\'s\nlate"', "it's\nlate"),
        (r"'a\xa0b\n\u4e2d'", "a\xa0b\n中"),
        ("'the driver's van'", "the driver's van"),
        ("“点击“提交”，页面提示：“稍后””", "点击“提交”，页面提示：“稍后”"),
        ('"sold as "new" but used"', 'sold as "new" but used'),
        ('"he said "no", then left"', 'he said "no", then left'),
        ('"it shows "Error""', 'it shows "Error"'),
        ('""Save" fails"', '"Save" fails'),
        ('"code "E42": disk full"', 'code "E42": disk full'),
        ('"所谓"防水"，其实不防"', '所谓"防水"，其实不防'),
        ('"see "#general" now"\n', 'see "#general" now'),
        (r'"C:\users\bob\temp.txt"', r"C:\users\bob\temp.txt"),
        (r'"in C:\Program Files\new\bin now"', r"in C:\Program Files\new\bin now"),
        (r'"路径D:\资料\new"', r"路径D:\资料\new"),
        (r'"\\filer\share\reports"', r"\\filer\share\reports"),
        (r'"\b\d+\.\d+\b is \"odd\""', r'\b\d+\.\d+\b is "odd"'),
        (r'"\frac{\alpha}{2}"', r"\frac{\alpha}{2}"),
        ('"<div>"', "<div>"),
        ('"and so on..."', "and so on..."),
    ],
)
def test_reads_a_sloppy_string_as_it_was_meant(written, meant):
    assert read(with_issues(written)).value["key_issues"] == [meant]


@pytest.mark.parametrize(
    "written",
    [
        '"late" "rude"',
        '"late"\n"rude"',
        '"late""rude"',
        '"late"; "rude"',
        '"late"、"rude"',
        '"late" and "rude"',
        '"late, "rude"',
        '"says "dry", "warm" on the box"',
        '“late", "rude”',
        "'late' 'rude'",
        '"late",, "rude"',
        '"late", // ... and more\n',
        "late",
        r'"step 1\nmatch \d+"',
        r'"C:\Work\a.txt\nthen"',
        r'"C:\Work", "D:\new"',
    ],
)
def test_refuses_strings_with_two_readings(written):
    assert outcome(with_issues(written)) == "malformed_json"


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (ANSWER[:-1], "cut_off"),
        (f"```json\n{ANSWER[:-1]}\n```", "cut_off"),
        (f'{{"data": {ANSWER}', "cut_off"),
        (f"[{ANSWER}", "cut_off"),
        (f"{ANSWER}\nCorrected: {{", "cut_off"),
        (json.dumps(ANSWER)[:-3], "cut_off"),
        (f"{ANSWER}<think>Or is it", "cut_off"),
        (f"<|channel|>analysis<|message|>{DRAFT}", "cut_off"),
        (f"<think>{DRAFT}</think>I cannot tell.", "no_json"),
        (f"{DRAFT}</think>", "no_json"),
        (f"<think>{DRAFT}</think>{ANSWER.replace('negative', 'bad')}", "schema_violation"),
        (f"```json\n{DRAFT}\n```\nOr: {ANSWER}", "multiple_outputs"),
        (f"{ANSWER} Better: {ANSWER.replace('negative', 'mixed')}", "multiple_outputs"),
        (f'{ANSWER} Correction: {{"sentiment": "neutral"}}', "multiple_outputs"),
        (f'{ANSWER} {{"result": {DRAFT}, "score": 1}}', "multiple_outputs"),
        (f"{ANSWER} {json.dumps(DRAFT)}", "multiple_outputs"),
        (f'{ANSWER} {{"sentiment": neutral}}', "malformed_json"),
        (f'{ANSWER}, "product": "desk"}}', "malformed_json"),
        (f'{{"a": {ANSWER}, "b": {DRAFT}}}', "schema_violation"),
        (f'{{"result": {ANSWER}, "confidence": 0.4}}', "schema_violation"),
        (f'{{"example": {ANSWER}}}', "schema_violation"),
        (f'[{ANSWER}, "or not"]', "schema_violation"),
        (f'{{"data": {ANSWER}, "data": {DRAFT}}}', "duplicate_key"),
        (ANSWER.replace("}", ', "\\u0073entiment": "neutral"}'), "duplicate_key"),
        (ANSWER.replace("true", "null"), "schema_violation"),
        (json.dumps(FEEDBACK), "placeholder"),
        (with_issues('"<string>"'), "placeholder"),
        (with_issues('"string"'), "placeholder"),
        (with_issues('"……", "\\u2026"'), "placeholder"),
    ],
)
def test_fails_with_a_code(reply, code):
    assert outcome(reply) == code


def test_a_wrapper_may_have_the_name_of_a_field():
    record = {"entities": [], "summary": "Nothing.", "language": "en"}
    assert read(json.dumps({"entities": record}), ENTITIES) == (record, ("wrapper",))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("{}", {}),
        ("Nobody is named.\n```json\n{}\n```", {}),
        ('{"name": "Ada", "age": 36}', {"name": "Ada", "age": 36}),
        ('Not {} but {"name": "Ada"}', {"name": "Ada"}),
        ('{"data": {"name": "Ada"}}', {"name": "Ada"}),
        ('{"name": "save", "arguments": {"name": "Ada"}}', {"name": "Ada"}),
        ('{"title": "Person", "type": "object", "properties": {"name": "Ada"}}', {"name": "Ada"}),
        (json.dumps(LAX) + '{"name": "Ada"}', {"name": "Ada"}),
        (json.dumps(LAX), "placeholder"),
        ("I would have to say {} here.", "no_json"),
        ('{"error": "no document"}', "schema_violation"),
        ('{"data": {"name": "Ada"}, "ok": true}', "schema_violation"),
    ],
)
def test_a_lax_schema_does_not_turn_noise_into_an_empty_record(reply, expected):
    assert outcome(reply, LAX) == expected


@pytest.mark.parametrize(
    ("schema", "reply", "expected"),
    [
        (NAMES, "[]", []),
        (NAMES, 'By [1], they are ["a", "b"].', ["a", "b"]),
        (NAMES, '{"results": ["a"]}', ["a"]),
        (NAMES, '{"errors": ["no document"]}', "schema_violation"),
        (NAMES, "With no document it would be [].", "no_json"),
        (NAMES, '["a"] or ["b"]', "multiple_outputs"),
        (NAMES, '["a"] or ["b", ...]', "malformed_json"),
        (NUMBERS, "See [1].", "no_json"),
        (NUMBERS, "See [1]:\n[4, 5]", [4, 5]),
        (PEOPLE, '{"people": [{"name": "Ada"}]}', [{"name": "Ada"}]),
        (PEOPLE, '[{"name": "Ada"}, {"name": "Bo"', "cut_off"),
        ({"type": "integer"}, '<think>6</think>"7"', 7),
        ({"type": "integer"}, "About 7.", "no_json"),
        ({"type": "string"}, json.dumps(ANSWER), ANSWER),
        ({"type": ["string", "null"]}, "null", None),
        ({"type": "object"}, 'So: {"data": {"a": 1}}', {"data": {"a": 1}}),
        ({"anyOf": [FEEDBACK, ENTITIES]}, f'{{"data": {ANSWER.replace("neg", "NEG")}}}', RECORD),
    ],
)
def test_roots_other_than_one_object(schema, reply, expected):
    assert outcome(reply, schema) == expected


@pytest.mark.parametrize("mend", [True, False])
@pytest.mark.parametrize(
    ("reply", "mends"),
    [('{"items": ["a"]}', ()), ('["a"]', ()), ('```json\n{"items": ["a"]}\n```', ("fence",))],
)
def test_the_envelope_is_opened_silently(reply, mends, mend):
    assert read(reply, NAMES, envelope="items", mend=mend) == (["a"], mends)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (f"Here:\n```json\n{ANSWER}\n```", RECORD),
        (f"<think>{DRAFT}</think>{ANSWER}", RECORD),
        (f"{DRAFT}\n{ANSWER}", "multiple_outputs"),
        (f"{DRAFT}\n{RECORD}", "malformed_json"),
        (repr(RECORD), "malformed_json"),
        (f'{{"data": {ANSWER}}}', "schema_violation"),
        (ANSWER.replace("negative", "NEGATIVE"), "schema_violation"),
    ],
)
def test_with_mending_off(reply, expected):
    assert outcome(reply, mend=False) == expected


def test_an_error_describes_the_mended_value_and_lists_the_mends():
    with pytest.raises(ContractError) as caught:
        read('```\n{"sentiment": "NEGATIVE", "key_issues": [1,], "requires_followup": true}\n```')
    assert [issue.path for issue in caught.value.issues] == ["/key_issues/0"]
    assert caught.value.mends == ("fence", "trailing_comma", "enum_case")


def test_rival_answers_are_counted():
    with pytest.raises(MultipleOutputsError, match="2 different"):
        read(ANSWER + DRAFT + ANSWER)


@pytest.mark.parametrize("reply", [ANSWER, f"Here: {ANSWER}"])
def test_other_exceptions_from_the_second_gate_propagate(reply):
    with pytest.raises(ValueError, match="invalid literal"):
        read_reply(reply, FEEDBACK, lambda value: int(value["sentiment"]))


@pytest.mark.parametrize(
    "unit", ["{", "[", '"', "\\", '{"a":', '{"a":"x" y}', '{\\"', "[1] ", "<think>", "```", "[“"]
)
def test_a_megabyte_of_noise_is_a_failure(unit):
    assert outcome(unit * (2**20 // len(unit))) in {"no_json", "malformed_json", "cut_off"}
