"""Damage a valid record, and the outcome is that record or a failure."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.contract.parsing.lenient import read_value
from pipeline.contract.parsing.strict import parse_json
from tests.contract.replies import FEEDBACK, outcome

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

SYNTAX = [*"\"'\\{}[],:#\n\t “”，：中😀1n", "//", "/*", "```", "<think>", "</think>", "null", "C:"]
texts = st.lists(st.sampled_from([*SYNTAX, "word"]), max_size=8).map("".join)
records = st.fixed_dictionaries(
    {
        "sentiment": st.sampled_from(["positive", "neutral", "negative"]),
        "key_issues": st.lists(texts, max_size=3),
        "requires_followup": st.booleans(),
    },
    optional={"product": texts},
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | texts | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


def dumps(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


spellings = st.sampled_from(
    [
        dumps,
        json.dumps,
        repr,
        lambda record: dumps(record, indent=2),
        lambda record: dumps(record, separators=("，", "：")),
        lambda record: dumps(record, separators=(", // note\n", ": /* note */ ")),
        lambda record: dumps(record)[:-1] + ",}",
        lambda record: dumps(dumps(record)),
        lambda record: dumps(dumps(record))[1:-1],
        lambda record: dumps([{"result": record}]),
        lambda record: dumps({"name": "save", "arguments": dumps(record)}),
        lambda record: dumps(record | {"key_issues": dumps(record["key_issues"])}),
        lambda record: dumps(record | {"sentiment": record["sentiment"].upper()}),
        lambda record: dumps(record | {"customer_priority": None}),
    ]
)
settings_of_a_reply = st.sampled_from(
    ["%s", "```json\n%s\n```", "By [1]: %s Done.", "\ufeff%s", '<think>{"product": "x"}</think>%s']
)


def is_failure(result):
    return isinstance(result, str)


@seeded
@given(records, spellings, settings_of_a_reply)
def test_lossless_damage_is_undone(record, spell, setting):
    assert outcome(setting % spell(record)) == record


@seeded
@given(records, spellings, st.data())
def test_a_cut_reply_is_never_accepted(record, spell, data):
    reply = spell(record).removesuffix('"')
    assert is_failure(outcome(reply[: data.draw(st.integers(0, len(reply) - 1))]))


@seeded
@given(records, records, spellings, spellings)
def test_two_answers_are_accepted_only_if_they_agree(first, second, spell, respell):
    result = outcome(f"{spell(first)}\nOr:\n{respell(second)}")
    assert result == first if first == second else is_failure(result)


@seeded
@given(records, st.data())
def test_a_lost_delimiter_gives_the_record_or_a_failure(record, data):
    record |= {"key_issues": ["late parcel", "error 500", "漏水"], "product": "desk"}
    reply = dumps(record)
    lost = data.draw(st.sampled_from([i for i, mark in enumerate(reply) if mark in '{}[]",:']))
    result = outcome(reply[:lost] + reply[lost + 1 :])
    assert is_failure(result) or result == record


@seeded
@given(values, st.booleans())
def test_well_formed_json_is_read_as_the_standard_library_reads_it(value, ascii_only):
    text = json.dumps({"a": value}, ensure_ascii=ascii_only)
    assert read_value(text) == ({"a": value}, len(text), {})
    assert parse_json(f"Here it is: {text} Done.") == {"a": value}


@seeded
@given(st.lists(st.sampled_from([*SYNTAX, '"sentiment"', '"a":']), max_size=20), st.booleans())
def test_noise_is_a_failure_and_never_a_crash(pieces, mend):
    assert is_failure(outcome("".join(pieces), FEEDBACK, mend=mend))
