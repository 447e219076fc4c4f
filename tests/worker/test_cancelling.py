"""However and whenever a host cancels its work, nothing is left behind."""

import asyncio
import threading
from contextlib import asynccontextmanager

import anyio
import pytest

from pipeline import Pipeline, Stopped, concurrency
from pipeline.store.database import Database
from pipeline.store.queue import runs, transitions
from pipeline.worker import live, writer
from tests.support.helpers import ECHO, assert_consistent, column, echo, on, rows


@asynccontextmanager
async def by_scope():
    with anyio.CancelScope() as scope:
        yield scope.cancel
    assert scope.cancelled_caught


@asynccontextmanager
async def by_timeout():
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(None) as limit:
            yield lambda: limit.reschedule(0)


@asynccontextmanager
async def again_and_again():
    task, has_ended = asyncio.current_task(), False

    def cancel():
        if not has_ended:
            task.cancel()
            task.get_loop().call_later(0.001, cancel)

    with pytest.raises(asyncio.CancelledError):
        yield cancel
    has_ended = True


MOMENTS = {
    "opening": (runs, "start"),
    "claim": (transitions, "claim_queued"),
    "commit": (writer, "commit"),
    "closing": (runs, "finish"),
    "calls": None,
}


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("cancelled", [by_scope, by_timeout, again_and_again])
async def test_cancelled_work_leaves_nothing_behind(db_url, sim, monkeypatch, cancelled, moment):
    loop, before = asyncio.get_running_loop(), asyncio.all_tasks()

    def cancel_during(module, name, cancel):
        original = getattr(module, name)

        def cancelling(*arguments):
            monkeypatch.setattr(module, name, original)
            loop.call_soon_threadsafe(cancel)
            return original(*arguments)

        monkeypatch.setattr(module, name, cancelling)

    def hold_calls_and(cancel):
        async def respond(call):
            if len(sim.calls) == 9:  # The first call goes alone, and the next eight fill the slots.
                loop.call_soon_threadsafe(cancel)
            if call is not sim.calls[0]:
                await asyncio.Event().wait()
            return echo(call)

        sim.respond = respond

    async def host():
        async with cancelled() as cancel, Pipeline(db_url) as pipe:
            await pipe.enqueue(ECHO, rows(40))
            if moment == "calls":
                hold_calls_and(cancel)
            else:
                cancel_during(*MOMENTS[moment], cancel)
            await pipe.work(ECHO, concurrency=8, **on(sim))

    await asyncio.create_task(host())
    assert asyncio.all_tasks() == before
    assert column(db_url, "SELECT id FROM pipeline_tasks WHERE state = 'running'") == []
    [recorded] = column(db_url, "SELECT calls FROM pipeline_runs WHERE finished_at IS NOT NULL")
    assert recorded >= len(sim.calls)  # A call may be given up before it arrives.
    assert_consistent(db_url)


async def test_a_clean_up_that_hangs_is_given_up(monkeypatch):
    monkeypatch.setattr(concurrency, "_GRACE_SECONDS", 0)
    async with by_timeout() as cancel:
        cancel()
        try:
            await anyio.sleep_forever()
        finally:
            await concurrency.shielded(anyio.sleep_forever)


async def test_a_bug_reaches_the_caller_as_it_is(db_url, sim, monkeypatch):
    monkeypatch.setattr(live.LeasedJournal, "check", lambda self: 1 / 0)
    async with Pipeline(db_url) as pipe:
        with pytest.raises(ZeroDivisionError):
            await pipe.run(ECHO, rows(3), **on(sim))


async def test_a_long_write_leaves_the_loop_free(tmp_path):
    loop, loop_ran = asyncio.get_running_loop(), threading.Event()

    def wait_for_the_loop(tx):
        loop.call_soon_threadsafe(loop_ran.set)
        return loop_ran.wait(30)

    async with Database(tmp_path / "p.db") as database:
        assert await database.write(wait_for_the_loop)


async def test_one_session_giving_up_does_not_hurry_another(tmp_path, monkeypatch):
    faults = []

    def write(tx):
        if faults:
            raise OSError(faults.pop())

    async with Database(tmp_path / "p.db") as database:
        monkeypatch.setattr(database._driver, "trouble", str)
        one, other = (database.for_session(False, lambda: False) for _ in range(2))
        faults += ["refused", "unreachable"]
        with pytest.raises(Stopped):
            await one.write(write)
        assert (one.writable.is_set(), other.writable.is_set()) == (False, True)
        faults.append("unreachable")
        await other.write(write)
