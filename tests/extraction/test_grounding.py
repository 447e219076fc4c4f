from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from pipeline import Grounded, Job, Mentions
from tests.extraction.driver import problems, verdict_on


class Firm(BaseModel):
    name: Annotated[str, Grounded()]
    aliases: Annotated[list[str], Grounded()] = []
    mentions: Annotated[int, Mentions()]


class Firms(BaseModel):
    firms: list[Firm]
    leader: Annotated[str, Grounded()] | None = None


TEXT = "🎉 青禾科技收购了 Acme。青禾称，Acme 将并入青禾科技。"


def ground(*firms, on_ungrounded="drop", **rest):
    job = Job("firms", Firms, on_ungrounded=on_ungrounded)
    return verdict_on(job, {"firms": list(firms)} | rest, TEXT)


def quoted(verdict, text=TEXT):
    return [(span["path"], text[span["start"] : span["end"]]) for span in verdict.spans]


def test_code_counts_the_mentions_whatever_the_model_says():
    verdict = ground({"name": "Acme", "mentions": 7})
    assert verdict.record["firms"] == [{"name": "Acme", "aliases": [], "mentions": 2}]
    assert verdict.spans[0] == {"path": "/firms/0/name", "start": 10, "end": 14}


def test_aliases_count_too_and_overlapping_spans_once():
    verdict = ground({"name": "青禾科技", "aliases": ["青禾", "青禾科技"]})
    name = ("/firms/0/name", "青禾科技")
    assert quoted(verdict) == [name, ("/firms/0/aliases/0", "青禾"), name]
    assert verdict.record["firms"][0]["mentions"] == 3


def test_duplicates_merge_and_keep_all_aliases():
    verdict = ground({"name": "Acme"}, {"name": "ACME", "aliases": ["青禾", "青禾"]})
    assert verdict.record["firms"] == [{"name": "Acme", "aliases": ["青禾"], "mentions": 5}]


def test_an_invented_value_is_an_error_by_default():
    verdict = ground({"name": "Acme"}, {"name": "Globex"}, on_ungrounded="repair")
    assert (verdict.error.code, problems(verdict)) == (
        "ungrounded",
        [("/firms/1/name", "ungrounded")],
    )


def test_dropping_takes_the_nearest_item_and_spans_follow_the_new_positions():
    verdict = ground({"name": "Globex"}, {"name": "Acme", "aliases": ["AC"]})
    assert verdict.record["firms"] == [{"name": "Acme", "aliases": [], "mentions": 2}]
    assert quoted(verdict) == [("/firms/0/name", "Acme")] * 2
    assert [warning.path for warning in verdict.warnings] == ["/firms/0/name", "/firms/1/aliases/0"]


def test_a_field_outside_any_list_cannot_be_dropped():
    assert problems(ground(leader="Globex")) == [("/leader", "ungrounded")]


def test_dropping_cannot_break_the_schema():
    class Some(BaseModel):
        firms: list[Firm] = Field(min_length=1)

    verdict = verdict_on(Job("firms", Some, on_ungrounded="drop"), {"firms": [{"name": "X"}]}, TEXT)
    assert problems(verdict) == [("/firms", "too_short")]


def test_warning_keeps_the_value_with_no_mentions():
    verdict = ground({"name": "Globex"}, on_ungrounded="warn")
    assert verdict.record["firms"] == [{"name": "Globex", "aliases": [], "mentions": 0}]
    assert ([warning.code for warning in verdict.warnings], verdict.spans) == (["ungrounded"], [])


@pytest.mark.parametrize("path", ["firms.name", "firms[].name", "/firms/*/name"])
def test_a_json_schema_is_grounded_by_path(path):
    firm = {"properties": {"name": {"type": "string"}}}
    job = Job("firms", {"properties": {"firms": {"items": firm}}}, grounded=[path])
    verdict = verdict_on(job, {"firms": [{"name": "acme"}]}, "Acme")
    assert quoted(verdict, "Acme") == [("/firms/0/name", "Acme")]


def test_a_list_of_quotes_at_the_root():
    job = Job("names", list[Annotated[str, Grounded()]], on_ungrounded="drop")
    verdict = verdict_on(job, ["Globex", "Acme", "acme"], "Acme")
    assert (verdict.record, quoted(verdict, "Acme")) == (["Acme"], [("/0", "Acme")])


def test_each_member_of_a_union_is_grounded_by_its_own_marks():
    class Rumour(BaseModel):
        name: str

    job = Job("either", Firm | Rumour)
    assert verdict_on(job, {"kind": "Rumour", "name": "Globex"}, TEXT).outcome == "ok"
    assert verdict_on(job, {"kind": "Firm", "name": "Globex"}, TEXT).error.code == "ungrounded"
