"""The commands that have no summary, as a program calls them."""

import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import anyio
import pytest

from pipeline import Pipeline
from tests.support.helpers import ECHO, Echo, on, rows


@pytest.fixture
async def pipe(tmp_path):
    async with Pipeline(tmp_path / "p.db") as opened:
        yield opened


async def test_each_method_returns_what_it_did(pipe, sim, tmp_path):
    await pipe.run(ECHO, rows(3), output=tmp_path / "back.csv", **on(sim))
    assert "d2,text 2,text 2," in (tmp_path / "back.csv").read_text()
    assert (await pipe.resolve(ECHO, "d0", Echo(said="mine"))).resolved == "d0"
    assert (await pipe.show("echo", "d0")).record == {"said": "mine"}
    assert (await pipe.revalidate(ECHO, successes=True)).unchanged == 3
    assert (await pipe.forget("echo", "d1")).forgotten == 1
    assert (await pipe.prune(older_than="0s")).pruned == 2
    assert (await pipe.export(ECHO, output=tmp_path / "out.jsonl")).records == 2
    assert (await pipe.report(ECHO, output=tmp_path / "r.html")).file.exists()
    assert [each.documents for each in await pipe.status()] == [2]
    assert (await pipe.migrate()).format.isdecimal()
    assert (await pipe.probe(ECHO, rows(4), trials=4, **on(sim))).best.conformance.hits == 4
    labelled = [{"text": "a", "expected": {"said": "a"}}, {"text": "b", "expected": {"said": "x"}}]
    assert (await pipe.evaluate(ECHO, labelled, **on(sim))).best.score.value == 0.5


async def test_a_table_shows_texts_beside_records_and_steers_no_terminal(pipe, sim, tmp_path):
    await pipe.run(ECHO, [("a", "[red]很好\x1b[2J")], **on(sim))
    await pipe.export(ECHO, output=tmp_path / "out.txt", format="table")
    head, _, row = (tmp_path / "out.txt").read_text().strip().splitlines()
    assert head.split() == ["id", "text", "said"]
    assert row.split() == ["a", "[red]很好\\u001b[2J", "[red]很好\\u001b[2J"]


async def test_the_hosts_loop_runs_while_the_input_is_read(pipe):
    is_reading, loop_ran = threading.Event(), threading.Event()

    def slow_rows():
        is_reading.set()
        yield "The loop ran." if loop_ran.wait(10) else ""

    async def answer():
        await anyio.to_thread.run_sync(is_reading.wait)
        loop_ran.set()

    async with anyio.create_task_group() as group:
        group.start_soon(answer)
        assert (await pipe.enqueue(ECHO, slow_rows())).enqueued == 1


async def test_the_hosts_loop_runs_while_stored_replies_are_judged(pipe, sim):
    turns, judged_in = [], set()

    async def count_turns():
        while True:
            turns.append(await anyio.lowlevel.checkpoint())

    await pipe.run(ECHO, rows(3), **on(sim))
    job = replace(ECHO, checks=[lambda record, text: judged_in.add(len(turns))])
    async with anyio.create_task_group() as group:
        group.start_soon(count_turns)
        await pipe.revalidate(job, successes=True)
        group.cancel_scope.cancel()
    assert len(judged_in) == 3


async def test_rows_may_come_from_a_cursor_that_belongs_to_the_callers_thread(pipe):
    with closing(sqlite3.connect(":memory:")) as connection:
        query = "SELECT value, 'text ' || value FROM json_each('[1, 2, 3]')"

        def lazily():
            yield from connection.execute(query)

        for given in (connection.execute(query), (r for r in connection.execute(query)), lazily()):
            assert (await pipe.enqueue(ECHO, given)).documents == 3
