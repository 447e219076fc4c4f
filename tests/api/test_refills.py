"""A version that asks the model what an earlier one did is filled from what is stored."""

from typing import Annotated

import pytest
from pydantic import BaseModel, Field, create_model, field_validator

from pipeline import Code, Computed, Grounded, Job, Mentions, UsageError
from tests.support.helpers import ECHO, Echo, column, echo, on, rows


def with_fields(base, **fields):
    return create_model(base.__name__, __base__=base, **fields)


LENGTH = (Annotated[int, Computed(len)], ...)
Sized = with_fields(Echo, length=LENGTH)
SIZED = Job("echo", Sized)
SHOUTED = Job("echo", with_fields(Echo, length=(Annotated[str, Computed(str.upper)], ...)))


@pytest.fixture(autouse=True)
def answers(sim):
    sim.respond = echo


async def records(pipe):
    return {item.id: item.record async for item in pipe.records("echo")}


@pytest.mark.parametrize("is_pruned", [False, True])
async def test_adding_changing_and_removing_a_computed_field_is_free(pipe, sim, is_pruned):
    await pipe.run(SIZED, rows(3), **on(sim))
    if is_pruned:
        assert (await pipe.prune(older_than="0s")).pruned == 3
    planned = await pipe.backfill(SHOUTED, dry_run=True)
    assert (planned.refilled, planned.calls, planned.cost, planned.succeeded) == (3, 0, 0, 0)
    assert (await pipe.backfill(SHOUTED)).refilled == 3
    assert (await records(pipe))["d1"] == {"said": "text 1", "length": "TEXT 1"}
    assert (await pipe.enqueue(ECHO, rows(3))).refilled == 3
    assert (await records(pipe))["d1"] == {"said": "text 1"}
    ran = await pipe.run(Job("echo", with_fields(Echo, size=LENGTH)), rows(4), **on(sim))
    assert (ran.refilled, ran.succeeded, ran.calls, ran.stopped) == (3, 4, 1, None)
    assert (await records(pipe))["d1"] == {"said": "text 1", "size": 6}
    assert len(sim.calls) == (await pipe.status("echo")).calls == 4


async def test_the_lineage_leads_to_the_paid_call(pipe, sim, db_url):
    await pipe.run(ECHO, rows(1), **on(sim))
    await pipe.backfill(SIZED)
    old, new = (await pipe.show("echo", "d0")).tasks
    [paid], [free] = old.attempts, new.attempts
    assert (free["reason"], free["parent_id"], free["cost"]) == ("refill", paid["id"], None)
    assert (new.results[0]["attempt_id"], new.results[0]["model"]) == (free["id"], "openai:sim")
    strict = Job("echo", Sized, checks=[lambda record, text: False])
    assert (await pipe.revalidate(strict, successes=True)).now_failed == 1
    assert (await pipe.revalidate(SIZED)).recovered == 1
    await pipe.forget("echo", "d0")
    assert column(db_url, "SELECT id FROM pipeline_attempts") == []


async def test_what_is_rejected_or_redone_goes_to_the_model(pipe, sim):
    await pipe.run(ECHO, rows(3), **on(sim))
    picky = Job("echo", Sized, checks=[lambda record, text: record.said != "text 1"])
    assert (await pipe.backfill(picky, dry_run=True)).calls == 1
    sim.respond = lambda call: {"said": "again"}
    ran = await pipe.run(picky, rows(3), **on(sim))
    assert (ran.refilled, ran.calls, ran.succeeded) == (2, 1, 3)
    assert (await pipe.run(SHOUTED, rows(3), redo=True, **on(sim))).calls == 3


async def test_a_refill_needs_no_yes(pipe, sim):
    await pipe.run(ECHO, [(str(n), "text") for n in range(1001)], **on(sim))
    with pytest.raises(UsageError, match="--yes"):
        await pipe.backfill(Job("echo", Sized, checks=[lambda record, text: False]))
    assert (await pipe.backfill(SIZED)).refilled == 1001


class Name(BaseModel, extra="forbid"):
    name: Annotated[str, Grounded()]


class Story(BaseModel, extra="forbid"):
    names: list[Name]
    topic: str

    @field_validator("topic")
    @classmethod
    def exclaim(cls, topic):
        return topic + "!"


@pytest.mark.parametrize("is_pruned", [False, True])
async def test_a_long_masked_document_with_context_gains_mentions(pipe, sim, is_pruned):
    def respond(call):
        if "read in parts" in call.system:
            return {"topic": "all"}
        quoted = [word for word in call.document.split() if word == "Ann" or "[" in word]
        return {"names": [{"name": word} for word in set(quoted)], "topic": call.document[:30]}

    sim.respond = respond
    settings = {"chunk_size": 100, "mask": "email", "context_field": "shop"}
    text = " ".join(f"In year {n} Ann wrote to bo@example.com again." for n in range(6))
    given = [{"id": "a", "text": text, "shop": "north"}]
    paid = (await pipe.run(Job("echo", Story, **settings), given, **on(sim))).calls
    if is_pruned:
        await pipe.prune(older_than="0s")
    counted = with_fields(Name, times=(Annotated[int, Mentions()], ...))
    job = Job("echo", with_fields(Story, names=(list[counted], ...), length=LENGTH), **settings)
    assert (await pipe.run(job, given, **on(sim))).refilled == 1 and len(sim.calls) == paid > 3
    record = (await records(pipe))["a"]
    assert {each["name"]: each["times"] for each in record["names"]} == {
        "Ann": 6,
        "bo@example.com": 6,
    }
    assert (record["topic"], record["length"]) == ("all!", len(text))
    assert (await pipe.enqueue(job, [given[0] | {"shop": "south"}])).refilled == 0


async def test_a_packed_reply_refills_each_of_its_documents(pipe, sim):
    assert (await pipe.run(ECHO, rows(4), pack=4, **on(sim))).calls == 1
    assert (await pipe.backfill(SIZED)).refilled == 4
    assert (await records(pipe))["d2"] == {"said": "text 2", "length": 6}


class Other(BaseModel):
    other: int


Coded = with_fields(Echo, snippet=(Annotated[str, Code()] | None, None))
EXAMPLE = [("hi", {"said": "hi"})]
EDITS = {
    "added": (ECHO, SIZED, True),
    "changed": (SIZED, SHOUTED, True),
    "removed": (SIZED, ECHO, True),
    "with examples": (
        Job("echo", Echo, examples=EXAMPLE),
        Job("echo", Sized, examples=[("hi", Sized(said="hi", length=2))]),
        True,
    ),
    "with code": (Job("echo", Coded), Job("echo", with_fields(Coded, length=LENGTH)), True),
    "in a union": (Job("echo", [Echo, Other]), Job("echo", [Sized, Other]), True),
    "instructions": (ECHO, Job("echo", Sized, instructions="Whisper."), False),
    "examples": (ECHO, Job("echo", Sized, examples=EXAMPLE), False),
    "a description": (
        ECHO,
        Job("echo", with_fields(Sized, said=(str, Field(description="x")))),
        False,
    ),
    "an asked field added": (ECHO, Job("echo", with_fields(Sized, note=(str, ""))), False),
    "an asked field removed": (Job("echo", with_fields(Echo, note=(str, ""))), SIZED, True),
    "plain text": (Job("echo"), Job("echo", instructions="Whisper."), False),
}


@pytest.mark.parametrize("db_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("before", "after", "is_free"), EDITS.values(), ids=EDITS)
async def test_only_the_same_request_is_refilled(pipe, sim, db_url, before, after, is_free):
    assert (await pipe.run(before, rows(1), **on(sim))).succeeded == 1
    assert (await pipe.backfill(after, dry_run=True)).refilled == is_free
    assert (await pipe.backfill(after)).refilled == is_free


async def test_a_later_input_does_not_refill_what_a_redo_has_queued(pipe, sim):
    class Longer(Echo):
        size: int

    await pipe.run(ECHO, [("1", "a")], **on(sim))
    await pipe.backfill(job := Job("echo", Longer), redo=True)
    sim.respond = lambda call: {"said": "anew", "size": 1}
    await pipe.run(job, [("1", "a")], **on(sim))
    assert (await pipe.show(job, "1")).record == {"said": "anew", "size": 1}
