"""A change of some fields is asked of those alone, and no other value moves."""

import json
from datetime import datetime
from itertools import count
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, create_model, field_validator

from pipeline import Computed, Grounded, Job, UsageError
from pipeline.rework import requeue
from tests.support.helpers import column, on, rows, sql


class Ticket(BaseModel, extra="forbid"):
    topic: Literal["price", "other"]
    note: str


def with_fields(base=Ticket, **fields):
    return create_model(base.__name__, __base__=base, **fields)


Urgent = with_fields(urgent=(bool, ...))
Wider = with_fields(topic=(Literal["price", "other", "delivery"], ...))
FIRST, URGENT, WIDER = (Job("tickets", schema) for schema in (Ticket, Urgent, Wider))


@pytest.fixture(autouse=True)
def asked(sim):
    """The fields of each answer. No note is given twice, so a value that is asked again shows."""
    numbers, seen = count(), []

    def respond(call):
        topic = "delivery" if "delivery" in call.system else "other"
        if call.document.endswith("0"):
            topic = "price"
        answers = {"topic": topic, "note": f"n{next(numbers)}", "urgent": True, "cited": "text"}
        answers["when"] = "2026-03-01T10:00:00"
        seen.append([name for name in answers if f'"{name}":' in call.system])
        return {name: answers[name] for name in seen[-1]}

    sim.respond = respond
    return seen


async def records(pipe):
    return {item.id: item.record async for item in pipe.records("tickets")}


async def started(pipe, sim, asked, job=FIRST, given=None):
    await pipe.run(job, given or rows(3), **on(sim))
    asked.clear()
    return await records(pipe)


@pytest.mark.parametrize(
    "way", [{}, {"pack": 3}, {"batch": True}, {"batch": True, "pack": 3}], ids=str
)
async def test_an_added_field_is_asked_alone(pipe, sim, asked, way):
    before = await started(pipe, sim, asked)
    done = await pipe.run(URGENT, rows(4), **on(sim), **way)
    assert (done.asked_fields, done.calls) == ({"urgent": 3}, 2 if "pack" in way else 4)
    assert sorted(asked) == [["topic", "note", "urgent"], *[["urgent"]] * 3]
    after = await records(pipe)
    assert {id: after[id] for id in before} == {id: before[id] | {"urgent": True} for id in before}


async def test_a_removed_field_and_a_rollback_are_free(pipe, sim, asked):
    before = await started(pipe, sim, asked, URGENT)
    assert (await pipe.backfill(FIRST)).refilled == 3
    assert (await records(pipe))["d1"] == {"topic": "other", "note": before["d1"]["note"]}
    assert (await pipe.backfill(URGENT)).skipped == 3
    assert await records(pipe) == before and not asked


async def test_a_long_document_is_asked_the_field_in_each_chunk(pipe, sim, asked):
    given = [("long", "Some text goes here. " * 20)]
    before = await started(pipe, sim, asked, Job("tickets", Ticket, chunk_size=150), given)
    await pipe.run(Job("tickets", Urgent, chunk_size=150), given, **on(sim))
    assert len(asked) > 2 and set(map(tuple, asked)) == {("urgent",)}
    assert (await records(pipe))["long"] == before["long"] | {"urgent": True}


@pytest.mark.parametrize("batch", [False, True])
async def test_a_merged_record_that_fails_a_check_is_asked_whole(pipe, sim, asked, batch):
    before = await started(pipe, sim, asked, given=rows(1))
    picky = Job("tickets", Urgent, checks=[lambda r, text: r.note != before["d0"]["note"]])
    assert (await pipe.run(picky, rows(1), batch=batch, **on(sim))).succeeded == 1
    assert asked == [["urgent"], ["topic", "note", "urgent"]]
    origins = (await pipe.show("tickets", "d0")).origins
    assert {origin["job_version"] for origin in origins.values()} == {picky.version}


async def test_a_failed_field_leaves_the_record_and_is_replayed_alone(pipe, sim, asked):
    before = await started(pipe, sim, asked, given=rows(1))
    respond, sim.respond = sim.respond, lambda call: {"urgent": []}
    assert (await pipe.run(URGENT, rows(1), **on(sim))).failed == 1
    assert await records(pipe) == before
    sim.respond = respond
    await pipe.replay(URGENT, **on(sim))
    assert asked == [["urgent"]] and (await records(pipe))["d0"] == before["d0"] | {"urgent": True}
    assert (await pipe.revalidate(URGENT, successes=True)).unchanged == 1
    await pipe.run(URGENT, rows(1), redo=True, **on(sim))
    assert asked[-1] == ["topic", "note", "urgent"]


class Loud(BaseModel, extra="forbid"):
    note: str = Field(serialization_alias="remark")
    topic: str = Field(exclude=True)

    @field_validator("note", "cited", check_fields=False)
    @classmethod
    def exclaim(cls, value):
        return value + "!"


async def test_validators_run_once_on_each_value_whatever_its_names(pipe, sim, asked):
    before = await started(pipe, sim, asked, Job("tickets", Loud), rows(1))
    more = with_fields(Loud, cited=(str, Field(serialization_alias="said")), when=(datetime, ...))
    await pipe.run(Job("tickets", more), rows(1), **on(sim))
    assert asked == [["cited", "when"]]
    added = {"said": "text!", "when": "2026-03-01T10:00:00"}
    assert (await records(pipe))["d0"] == before["d0"] | added


@pytest.mark.parametrize("db_url", ["sqlite"], indirect=True)
async def test_a_set_keeps_its_order(pipe, sim, asked):
    """Python's own order for a set of texts differs from one process to the next."""
    respond, tags = sim.respond, list("qwertyuiop")
    sim.respond = lambda call: {"topic": "other", "note": "", "tags": tags}
    await pipe.run(Job("tickets", with_fields(tags=(set[str], ...))), rows(1), **on(sim))
    sim.respond = respond
    await pipe.run(Job("tickets", with_fields(Urgent, tags=(set[str], ...))), rows(1), **on(sim))
    assert (await records(pipe))["d0"]["tags"] == tags


def example(**more):
    return [("Too dear.", {"topic": "price", "note": "dear"} | more)]


EDITS = {
    "a choice": (Job("tickets", Wider, examples=example()), ["topic"]),
    "a field with examples": (Job("tickets", Urgent, examples=example(urgent=False)), ["urgent"]),
    "an example's value": (Job("tickets", Urgent, examples=example(urgent=False, note="x")), []),
    "instructions": (Job("tickets", Wider, examples=example(), instructions="Be kind."), []),
}


@pytest.mark.parametrize("db_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("has_outline", [True, False])
@pytest.mark.parametrize(("job", "fields"), EDITS.values(), ids=EDITS)
async def test_a_dry_run_names_the_fields(pipe, sim, asked, db_url, job, fields, has_outline):
    await started(pipe, sim, asked, Job("tickets", Ticket, examples=example()))
    if not has_outline:  # As a release has left it.
        sql(db_url, "UPDATE pipeline_versions SET outline = NULL")
    planned, whole = [await pipe.backfill(job, dry_run=True, redo=redo) for redo in (False, True)]
    assert (planned.asked_fields, planned.calls) == (dict.fromkeys(fields, 3), 3)
    assert (planned.input_tokens < whole.input_tokens) == bool(fields)


@pytest.mark.parametrize("at_once", [False, True])
async def test_a_new_choice_is_asked_where_it_may_apply(pipe, sim, asked, at_once):
    before = await started(pipe, sim, asked)
    job = Job("tickets", Wider, instructions="Late parcels are delivery.")
    done = await pipe.backfill(job, only="topic", where={"topic": "other"}, keep=at_once)
    kept = done if at_once else await pipe.backfill(job, keep=True)
    assert (done.asked_fields, kept.refilled) == ({"topic": 2}, 1)
    await pipe.run(job, rows(3), **on(sim))
    assert asked == [["topic"]] * 2
    moved = {id: before[id] | {"topic": "delivery"} for id in ("d1", "d2")}
    assert await records(pipe) == before | moved
    await pipe.backfill(job, only="note", redo=True, where={"id": "d1"})
    await pipe.work(job, **on(sim))
    assert asked[2:] == [["note"]] and (await records(pipe))["d1"]["topic"] == "delivery"


async def test_keep_leaves_what_does_not_fit(pipe, sim, asked):
    await started(pipe, sim, asked)
    narrow = Job("tickets", with_fields(topic=(Literal["price"], ...)))
    for dry_run in (True, False):
        done = await pipe.backfill(narrow, keep=True, dry_run=dry_run)
        assert (done.refilled, done.not_kept, done.enqueued, done.calls) == (1, 2, 1, 0)
    assert (await pipe.status("tickets")).queued == 0
    with pytest.raises(UsageError, match="one of topic, note"):
        await pipe.backfill(narrow, only="topc")


async def test_each_value_has_its_origin(pipe, sim, asked, db_url):
    before = await started(pipe, sim, asked, given=rows(1))
    await pipe.resolve(FIRST, "d0", before["d0"] | {"topic": "other"})
    fields = {
        "cited": (Annotated[str, Grounded()], ...),
        "size": (Annotated[int, Computed(len)], ...),
    }
    job = Job("tickets", with_fields(**fields))
    await pipe.run(job, rows(1), **on(sim))
    first, second = column(db_url, "SELECT id FROM pipeline_attempts ORDER BY id")
    query = "SELECT field, origin, model, job_version, attempt_id FROM pipeline_field_origins"
    assert sorted(map(tuple, sql(db_url, query))) == [
        ("cited", "model", "openai:sim", job.version, second),
        ("note", "model", "openai:sim", FIRST.version, first),
        ("size", "code", None, job.version, None),
        ("topic", "person", None, FIRST.version, None),
    ]
    shown = await pipe.show("tickets", "d0")
    assert shown.origins["topic"] == {"origin": "person", "job_version": FIRST.version}
    assert [span["path"] for span in shown.spans] == ["/cited"]


async def test_an_edit_does_not_block_fresh_work(pipe, sim, asked, monkeypatch):
    monkeypatch.setattr(requeue, "MOST_UNASKED_REDOS", 1)
    before = await started(pipe, sim, asked)
    given = [*rows(2), {"id": "d2", "text": "edited"}, *rows(1, start=3)]
    done = await pipe.run(URGENT, given, **on(sim))
    assert (done.stopped, done.held_back, done.succeeded, done.calls) == ("needs_yes", 2, 2, 2)
    assert (await records(pipe))["d1"] == before["d1"]
    done = await pipe.run(URGENT, given, yes=True, **on(sim))
    assert (done.stopped, done.asked_fields) == (None, {"urgent": 2})


async def test_a_held_back_document_still_follows_its_row(pipe, sim, db_url, monkeypatch):
    monkeypatch.setattr(requeue, "MOST_UNASKED_REDOS", 1)
    await pipe.run(FIRST, [row | {"shop": "north"} for row in rows(2)], column="shop", **on(sim))
    done = await pipe.run(URGENT, [row | {"shop": "south"} for row in rows(2)], **on(sim))
    assert (done.documents, done.held_back, done.skipped, done.calls) == (2, 2, 0, 0)
    assert sql(db_url, "SELECT shop, urgent FROM extracted_tickets") == [("south", None)] * 2


@pytest.mark.parametrize("db_url", ["sqlite"], indirect=True)
async def test_the_output_says_what_was_held_back(pipe, sim, asked, monkeypatch, tmp_path):
    monkeypatch.setattr(requeue, "MOST_UNASKED_REDOS", 1)
    before, output = await started(pipe, sim, asked), tmp_path / "out.jsonl"
    given = [("d0", "edited"), ("d1", "edited too"), ("d2", "text 2"), ("d2", "text 2 ")]
    for job, errors in ((FIRST, [None] * 2), (URGENT, ["outdated"] * 2)):
        await pipe.run(job, given, output=output, **on(sim))
        lines = [json.loads(line) for line in output.read_text().splitlines()]
        assert [line["note"] for line in lines] == [None, None, *[before["d2"]["note"]] * 2]
        codes = [line["error"] and line["error"].partition(":")[0] for line in lines]
        assert codes == ["held_back", "held_back", *errors]


async def test_the_job_remembers_its_context_fields(pipe, sim):
    given = [{"id": "a", "text": "text", "shop": "north", "stars": "5"}]
    await pipe.run(FIRST, given, context_field=["shop", "stars"], **on(sim))
    for named in ([], ["stars"]):
        assert (await pipe.run(FIRST, given, context_field=named, **on(sim))).calls == 0
    assert (await pipe.run(FIRST, given, context_field="none", **on(sim))).calls == 1
    assert (await pipe.run(FIRST, given, **on(sim))).replaced == 0
