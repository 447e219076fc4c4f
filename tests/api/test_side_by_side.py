"""A command that runs beside another never undoes what that one has acknowledged."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pipeline import Job, Pipeline, SideEffect, SqlSource, Stopped, UsageError
from pipeline.review import queries
from pipeline.rework import revalidate
from pipeline.rework.selections import Stored
from pipeline.store import database, jobs
from pipeline.store.database import Database
from tests.support.helpers import ECHO, Echo, echo, on, rows, sql
from tests.support.simulator import CallTools

EDITED = Job("echo", Echo, instructions="Edited.")


@pytest.fixture
def meanwhile(monkeypatch):
    """Runs a command just after another's first read with the given function."""

    def arrange(work, command):
        read, waiting = Database.read, [command]

        async def read_and_lose_time(self, function, *arguments):
            result = await read(self, function, *arguments)
            if getattr(function, "__func__", function) is work and waiting:
                await waiting.pop()()
            return result

        monkeypatch.setattr(Database, "read", read_and_lose_time)

    return arrange


def texts(db):
    return dict(sql(db, "SELECT id, text FROM pipeline_documents"))


def sends_first(call):
    return echo(call) if call.tool_results else CallTools(("send", {"to": call.document}))


@pytest.mark.parametrize("change", ["forget", "correct", "resolve"])
async def test_a_reply_for_a_document_that_has_moved_on_has_no_effect(pipe, sim, db_url, change):
    sent = []

    def send(to: str):
        """Send a letter."""
        sent.append(to)

    job = Job("echo", Echo, tools=[SideEffect(send)])
    sim.respond = sends_first
    sim.hold()
    running = asyncio.create_task(pipe.run(job, [("a", "secret")], **on(sim)))
    await asyncio.to_thread(sim.wait_for_calls, 1)
    if change == "forget":
        await pipe.forget(job, "a")
    elif change == "correct":
        await pipe.enqueue(job, [("a", "corrected")])
    else:
        await pipe.resolve(job, "a", {"said": "by a person"})
    sim.release()
    await running
    assert sent == (["corrected"] if change == "correct" else [])
    assert "secret" not in str(sql(db_url, "SELECT arguments FROM pipeline_effects"))


@pytest.mark.parametrize("command", ["forget", "settle"])
async def test_a_running_side_effect_outranks_settle_but_not_forget(pipe, sim, db_url, command):
    async def send(to: str):
        """Send a letter."""
        await getattr(pipe, command)(
            "echo", "a", **{"happened": False} if command == "settle" else {}
        )
        return "sent"

    sim.respond = sends_first
    await pipe.run(Job("echo", Echo, tools=[SideEffect(send)]), [("a", "text")], **on(sim))
    expected = [("sent",)] if command == "settle" else []
    assert sql(db_url, "SELECT result FROM pipeline_effects") == expected


async def test_forget_empties_the_log_or_says_why_not(tmp_path, sim, monkeypatch, caplog):
    monkeypatch.setattr(database, "_HURRIED_SECONDS", 0.1)
    db = tmp_path / "pipeline.db"

    def stored():
        return db.read_bytes() + Path(f"{db}-wal").read_bytes()

    async with Pipeline(db) as pipe:
        await pipe.run(ECHO, rows(2), **on(sim))
        with closing(sqlite3.connect(db)) as reader:
            reader.executescript("BEGIN; SELECT * FROM pipeline_jobs")
            await pipe.forget(ECHO, "d0")
        assert "is still in" in caplog.text
        await pipe.forget(ECHO, "d1")
        assert b"text 0" not in stored()
        assert b"text 1" not in stored()


async def test_a_backfill_leaves_what_changed_under_it(pipe, db_url, meanwhile):
    async def change():
        await pipe.enqueue(EDITED, [("d0", "corrected")])
        await pipe.forget(EDITED, "d1")

    await pipe.enqueue(ECHO, rows(3))
    meanwhile(Stored.next_page, change)
    assert (await pipe.backfill(EDITED)).enqueued == 1
    assert texts(db_url) == {"d0": "corrected", "d2": "text 2"}


async def test_an_overtaken_backfill_stops(pipe, meanwhile):
    await pipe.enqueue(ECHO, rows(3))
    meanwhile(Stored.next_page, lambda: pipe.enqueue(ECHO, rows(1)))
    with pytest.raises(Stopped, match="is at version"):
        await pipe.backfill(EDITED)
    assert (await pipe.status(ECHO)).parked == 0


async def test_a_record_is_not_put_on_a_text_that_replaced_its_own(pipe, meanwhile):
    await pipe.enqueue(ECHO, rows(1))
    meanwhile(queries.shown_one, lambda: pipe.enqueue(ECHO, [("d0", "corrected")]))
    with pytest.raises(UsageError, match="just been replaced"):
        await pipe.resolve(ECHO, "d0", {"said": "text 0"})
    assert not (await pipe.show(ECHO, "d0")).resolved


async def test_revalidate_counts_only_what_it_stored(pipe, sim, meanwhile):
    strict = Job("echo", Echo, checks=[lambda record, text: False])
    await pipe.run(strict, rows(2), **on(sim), repairs=0)
    meanwhile(revalidate._finished, lambda: pipe.replay(ECHO, id="d0"))
    assert (await pipe.revalidate(ECHO)).recovered == 1


async def test_a_slow_reading_of_a_source_does_not_undo_a_later(pipe, db_url, tmp_path, meanwhile):
    shop = tmp_path / "shop.db"
    sql(shop, "CREATE TABLE reviews AS SELECT 'a' AS id, 'first' AS text, 1 AS edit")
    source = SqlSource(str(shop), "SELECT * FROM reviews", "edit")

    async def read_a_correction():
        sql(shop, "UPDATE reviews SET text = 'corrected', edit = 2")
        await pipe.enqueue(ECHO, source)

    meanwhile(jobs.find, read_a_correction)
    await pipe.enqueue(ECHO, source)
    assert texts(db_url) == {"a": "corrected"}
    assert (await pipe.enqueue(ECHO, source)).documents == 1
