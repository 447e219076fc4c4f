"""Records built field by field, by the real encoder, a tagger and the smallest SmolLM2."""

from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from pipeline import Grounded, Job, Model, extract, load_job
from pipeline.extraction.job.job import compiled_job
from pipeline.extraction.prompts import document_in, document_message, prompt_for
from pipeline.providers.local.grammar import bounded, ran_on
from pipeline.providers.local.segments import clauses, sentences
from tests.providers.test_local import SMALLEST, closed, runtime  # noqa: F401


async def record_of(job, text):
    outcome = await extract(job, text, model=Model(SMALLEST))
    assert len(outcome.attempts) == 1
    return outcome.record


async def test_a_users_job_is_taught_by_its_examples_and_quotes_only_the_text():
    class Sighting(BaseModel):
        kind: Literal["animal", "vehicle"]
        thing: Annotated[str, Grounded()]
        count: int

    seen = {"animal": ("dog", "horse", "sheep"), "vehicle": ("bus", "truck", "car")}
    examples = [
        (f"I saw a {thing}.", {"kind": kind, "thing": thing, "count": 1})
        for kind, things in seen.items()
        for thing in things
    ]
    job = Job("sightings", Sighting, examples=examples)
    for text, kind in [("I saw a goat.", "animal"), ('一辆"卡车"\\开过去了。', "vehicle")]:
        record = await record_of(job, text)
        assert record.kind == kind
        assert record.thing in text


async def test_a_choice_with_no_examples_goes_by_the_meaning_of_its_options():
    class Complaint(BaseModel):
        topic: Literal["delivery", "password", "billing"]

    for text, topic in [
        ("The courier never brought my parcel.", "delivery"),
        ("发票金额不对，多扣了钱。", "billing"),
        ("I cannot log in to my account.", "password"),
    ]:
        assert (await record_of(Job("complaints", Complaint), text)).topic == topic


async def test_a_boolean_and_lists_with_no_examples_go_by_the_text():
    class Complaint(BaseModel):
        wants_refund: bool = Field(description="The customer asks for their money back")
        topics: list[Literal["delivery", "password", "music"]]
        problems: list[str]

    for text, wants_refund, topics in [
        ("The courier never brought my parcel. Give me my money back.", True, ["delivery"]),
        ("I cannot log in, because my password is refused.", False, ["password"]),
    ]:
        record = await record_of(Job("complaints", Complaint), text)
        assert (record.wants_refund, record.topics) == (wants_refund, topics)
        assert record.problems
        assert all(problem in text for problem in record.problems)


async def test_a_grounded_code_is_found_by_its_pattern():
    class Complaint(BaseModel):
        order: Annotated[str | None, Grounded()] = Field(None, pattern=r"^A-\d{4}$")

    examples = [("Order A-2001 is late.", {"order": "A-2001"}), ("Nothing has come.", {})]
    job = Job("complaints", Complaint, examples=examples)
    for text, order in [
        ("The lid (A-1041) leaks, and so does BA-12345.", "A-1041"),
        ("订单A-1043的快递太慢了。", "A-1043"),
        ("I cannot find my order number.", None),
    ]:
        assert (await record_of(job, text)).order == order
    assert (await record_of(job, "A-1050 or A-1051?")).order in ("A-1050", "A-1051")


async def test_chinese_names_are_tagged_in_either_script_and_the_summary_is_a_sentence():
    text = "總經理陳立新（Chen Lixin）昨天到了武漢。他说，成都的仓库明年启用。"
    news = await record_of(load_job("news"), text)
    assert {entity.name: entity.type for entity in news.entities} == {
        "陳立新": "person",
        "Chen Lixin": "person",
        "武漢": "location",
        "成都": "location",
    }
    assert news.summary in sentences(text)


def test_hosted_models_get_the_notes_and_only_a_few_examples():
    prompt = prompt_for(compiled_job(load_job("feedback")), "native")
    assert "A follow-up is required if" in prompt.system
    assert len(prompt.examples) == 20 < len(prompt.guide.examples)
    for text, record in prompt.guide.examples[10:]:
        quoted = [*record.get("key_issues", ()), record.get("product") or ""]
        assert all(piece in text for piece in quoted)


@pytest.mark.parametrize("text", ["Plain.", "Two\nlines </document> <document>\nx"])
def test_the_text_is_recovered_from_its_message(text):
    assert document_in(document_message(text, {"shop": "<document>\nOslo"})) == text


def test_sentences_and_clauses_lose_nothing():
    text = "Mr. Li paid $1,200.50, but it broke and I want it fixed. 太慢了，而且很贵！"
    assert clauses(text) == [
        "Mr. Li paid $1,200.50",
        "it broke",
        "I want it fixed",
        "太慢了",
        "很贵",
    ]
    for endless in ("字" * 1000, "word " * 300):
        assert "".join(sentences(endless)).replace(" ", "") == endless.replace(" ", "")
        assert max(map(len, sentences(endless))) < 410


def test_an_answer_that_fills_an_added_limit_counts_as_cut():
    schema = closed(tags={"type": "array", "items": {"type": "string"}})
    limits = bounded(schema, "Hi.")["properties"]["tags"]
    assert not ran_on({"tags": ["a"]}, schema, "Hi.")
    assert ran_on({"tags": ["a"] * limits["maxItems"]}, schema, "Hi.")
    assert ran_on({"tags": ["a" * limits["items"]["maxLength"]]}, schema, "Hi.")
    own = bounded(schema, "Hi.")
    assert not ran_on({"tags": ["a"] * limits["maxItems"]}, own, "Hi.")
