"""Records leave when their source no longer says what they say, and the feed tells."""

import pytest

from pipeline import Job, Pipeline
from pipeline.store.database import Database
from pipeline.store.queue.deleting import withdraw_documents
from tests.support.helpers import ECHO, assert_consistent, column, echo, on, rows, sql


@pytest.fixture
async def pipe(db_url, sim):
    sim.respond = lambda call: "No." if "fire" in call.document else echo(call)
    async with Pipeline(db_url) as opened:
        yield opened
    assert_consistent(db_url)


async def withdraw(db, *ids):
    async with Database(db) as database:
        return await database.write(withdraw_documents, "echo", ids)


def shown(db):
    return dict(sql(db, "SELECT document_id, said FROM extracted_echo"))


def removed(db):
    return sorted(column(db, "SELECT document_id FROM pipeline_removals"))


async def test_a_withdrawn_document_leaves_everything_and_returns_for_free(pipe, sim, db_url):
    await pipe.run(ECHO, rows(2), **on(sim))
    await pipe.enqueue(ECHO, rows(1, start=2))
    assert await withdraw(db_url, "d1", "d2", "unknown") == 2
    assert await withdraw(db_url, "d1") == 0
    await pipe.work(ECHO, **on(sim))
    assert (list(shown(db_url)), removed(db_url), len(sim.calls)) == (["d0"], ["d1"], 2)
    assert_consistent(db_url)
    await pipe.run(ECHO, rows(3), **on(sim))
    assert (len(shown(db_url)), len(sim.calls)) == (3, 3)


@pytest.mark.parametrize("returns", [[], [("d0", "another text")]])
async def test_forget_reaches_what_was_withdrawn(pipe, sim, db_url, returns):
    await pipe.run(ECHO, rows(1), **on(sim))
    await withdraw(db_url, "d0")
    if returns:
        await pipe.run(ECHO, returns, **on(sim))
    await pipe.forget("echo", ["d0"])
    for table in ("documents", "earlier_texts", "tasks", "results", "attempts"):
        assert sql(db_url, f"SELECT * FROM pipeline_{table}") == []


async def test_a_new_text_that_fails_takes_the_old_record_away(pipe, sim, db_url):
    await pipe.run(ECHO, rows(2), **on(sim))
    await pipe.run(ECHO, [("d0", "It caught fire")], **on(sim))
    assert (list(shown(db_url)), removed(db_url)) == (["d1"], ["d0"])
    await pipe.enqueue(ECHO, [("d1", "It caught fire")])  # That text has failed already.
    assert (shown(db_url), removed(db_url)) == ({}, ["d0", "d1"])
    calls = len(sim.calls)
    await pipe.run(ECHO, rows(2), **on(sim))
    assert (len(shown(db_url)), len(sim.calls)) == (2, calls)


async def test_the_same_text_keeps_its_record_when_a_new_version_fails(pipe, sim, db_url):
    await pipe.run(ECHO, rows(1), **on(sim))
    sim.respond = lambda call: "No."
    summary = await pipe.run(Job("echo", ECHO.schema, instructions="New."), rows(1), **on(sim))
    assert (summary.failed, shown(db_url)) == (1, {"d0": "text 0"})


@pytest.mark.parametrize("change", [{"shop": "b"}, {"day": "2026-03-02"}, {"note": "new"}])
async def test_a_changed_value_of_the_row_gets_a_new_seq(pipe, sim, db_url, change):
    first, second = (row | {"shop": "a", "day": "2026-03-01"} for row in rows(2))
    options = {"column": "shop", "date_field": "day"} | on(sim)
    await pipe.run(ECHO, [first, second], **options)
    await pipe.run(ECHO, [first | change, second], **options)
    news = column(db_url, "SELECT document_id FROM extracted_echo WHERE extracted_seq > 2")
    assert (news, len(sim.calls)) == (["d0"], 2)


@pytest.mark.parametrize("skip_empty", [False, True])
async def test_a_row_that_lost_its_text_loses_its_record(pipe, sim, db_url, skip_empty):
    options = {"date_field": "day", "skip_empty": skip_empty} | on(sim)
    whole = [row | {"day": "2026-03-01"} for row in rows(7)]
    await pipe.run(ECHO, whole, **options)
    edits = [{"text": None}, {"text": " "}, {"text": "a\0b"}, {"text": "new", "day": "never"}]
    edits += [{"day": "never"}, {"id": "d6", "text": ""}, {}]
    edited = [row | edit for row, edit in zip(whole, edits, strict=True)]
    assert (await pipe.run(ECHO, edited, dry_run=True, **options)).withdrawn == 4
    assert len(shown(db_url)) == 7
    assert (await pipe.run(ECHO, edited, **options)).withdrawn == 4
    assert (sorted(shown(db_url)), removed(db_url)) == (
        ["d4", "d5", "d6"],
        ["d0", "d1", "d2", "d3"],
    )
    await pipe.run(ECHO, whole, **options)
    assert (len(shown(db_url)), len(sim.calls)) == (7, 7)


async def test_forget_chooses_among_withdrawn_documents_by_their_columns(pipe, sim, db_url):
    await pipe.run(ECHO, [{"id": "a", "text": "Late.", "email": "ann@example.com"}], **on(sim))
    await withdraw(db_url, "a")
    assert (await pipe.forget("echo", where={"email": "ann@example.com"})).forgotten == 1
    assert sql(db_url, "SELECT * FROM pipeline_results") == []


async def test_a_correction_returns_with_its_row(pipe, sim, db_url):
    await pipe.run(ECHO, rows(2), **on(sim))
    await pipe.resolve(ECHO, "d0", {"said": "by a person"})
    await pipe.run(ECHO, [("d0", ""), ("d1", "text 1")], **on(sim))
    assert list(shown(db_url)) == ["d1"]
    await pipe.run(ECHO, rows(2), **on(sim))
    assert (shown(db_url)["d0"], len(sim.calls)) == ("by a person", 2)


async def test_dropping_a_returned_rows_work_keeps_what_it_had(pipe, sim, db_url):
    await pipe.run(ECHO, rows(2), **on(sim))
    await pipe.resolve(ECHO, "d0", {"said": "by a person"})
    await withdraw(db_url, "d0", "d1")
    await pipe.enqueue(ECHO, [("d0", "edited"), ("d1", "edited too"), ("new", "text")])
    await pipe.drop(ECHO, queued=True, yes=True)
    assert sorted(column(db_url, "SELECT id FROM pipeline_documents")) == ["d0", "d1"]
    assert (await pipe.status("echo")).documents == 0
    await pipe.run(ECHO, rows(2), **on(sim))
    assert (shown(db_url)["d0"], len(sim.calls)) == ("by a person", 2)
