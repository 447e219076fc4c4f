"""Concurrent calls of `extract` to one model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline import Stopped, extract
from pipeline.providers import endpoint
from pipeline.worker import session
from tests.support.clocks import VirtualClock
from tests.support.helpers import ECHO, echo, on
from tests.support.simulator import Error


@pytest.fixture
def pools(monkeypatch):
    made, transport = [], endpoint.Transport

    def noted(*arguments, **keywords):
        made.append(transport(*arguments, **keywords))
        return made[-1]

    monkeypatch.setattr(endpoint, "Transport", noted)
    yield made
    assert all(pool._session.closed for pool in made)


async def test_twenty_calls_keep_one_pace_on_one_pool(sim, pools, monkeypatch):
    monkeypatch.setattr(session, "SYSTEM_CLOCK", clock := VirtualClock())
    await asyncio.gather(*(extract(ECHO, f"text {n}", rpm=6, **on(sim)) for n in range(20)))
    assert (len(sim.calls), len(pools)) == (20, 1)
    assert 180 < clock.seconds < 200


async def test_one_callers_end_is_not_anothers(sim, pools):
    sim.respond = lambda call: Error(401) if call.document == "stopped" else echo(call)
    sim.hold()
    first, stopped, last = (
        asyncio.create_task(extract(ECHO, text, **on(sim))) for text in ("first", "stopped", "last")
    )
    await asyncio.to_thread(sim.wait_for_calls, 3)
    first.cancel()
    await asyncio.wait([first])
    sim.release()
    with pytest.raises(Stopped):
        await stopped
    assert [attempt.outcome for attempt in (await last).attempts] == ["ok"]
    assert len(pools) == 1


def test_each_event_loop_has_its_own_pool(sim, pools):
    sim.hold()
    with ThreadPoolExecutor() as threads:
        outcomes = [threads.submit(asyncio.run, extract(ECHO, text, **on(sim))) for text in "ab"]
        sim.wait_for_calls(2)
        sim.release()
    assert [outcome.result().record.said for outcome in outcomes] == ["a", "b"]
    assert len(pools) == 2
