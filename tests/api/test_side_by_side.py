"""A command that runs beside another never undoes what that one has acknowledged."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pipeline import Job, Pipeline, SideEffect
from pipeline.store.engine import database
from tests.support.helpers import ECHO, Echo, assert_consistent, echo, on, rows, sql
from tests.support.simulator import CallTools


@pytest.fixture
async def pipe(db_url):
    async with Pipeline(db_url) as opened:
        yield opened
    assert_consistent(db_url)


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
