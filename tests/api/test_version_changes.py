"""Both sides hear of a change of version."""

import asyncio
import logging

from pydantic import BaseModel

from pipeline import Job
from tests.support.helpers import ECHO, echo, on, rows


class Wider(BaseModel):
    said: str
    mood: str = "calm"


NEW = Job("echo", Wider)


async def test_an_old_job_file_says_what_it_parks_restores_and_removes(pipe, sim, caplog):
    await pipe.enqueue(ECHO, rows(3))
    await pipe.work(ECHO, **on(sim), limit=1)
    await pipe.run(NEW, rows(7, start=10), **on(sim), limit=2)
    with caplog.at_level(logging.WARNING):
        await pipe.enqueue(ECHO, rows(1, start=20), dry_run=True)
        assert "would go" in caplog.messages[-1]
        await pipe.enqueue(ECHO, rows(1, start=20))
    for words in ("goes", "back", "parks 5", "restores 2", "removes mood"):
        assert words in caplog.messages[-1]
    versions = (await pipe.status(ECHO)).versions
    assert [(v.is_current, v.records, v.queued) for v in versions] == [(True, 1, 3), (False, 2, 5)]


async def test_an_overtaken_run_says_so_and_counts_what_it_left(pipe, sim, caplog):
    sim.respond = echo
    sim.hold()
    old = asyncio.create_task(pipe.run(ECHO, rows(9), **on(sim), concurrency=1))
    await asyncio.to_thread(sim.wait_for_calls, 1)
    await pipe.enqueue(NEW, [])
    sim.release()
    summary = await old
    assert (summary.stopped, summary.succeeded, summary.remaining) == ("other_version", 1, 8)
    assert "Another command has put the job echo at version" in caplog.text
    assert "goes on from here" not in caplog.text


async def test_status_says_why_an_overtaken_follower_is_idle(pipe, sim):
    await pipe.enqueue(NEW, rows(2))
    follower = asyncio.create_task(pipe.work(ECHO, follow=True, **on(sim)))
    try:
        async with asyncio.timeout(30):
            while not (
                said := [w.hindrance for w in (await pipe.status(NEW)).workers if w.hindrance]
            ):
                await asyncio.sleep(0.05)
    finally:
        follower.cancel()
        await asyncio.wait([follower])
    assert f"echo, which is at version {NEW.version}" in said[0]
