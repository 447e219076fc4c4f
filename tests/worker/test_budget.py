"""A named budget, when something happens in the middle of a draw."""

import asyncio
from contextlib import suppress

import pytest

from pipeline import Model
from pipeline.options.methods import WorkOptions
from pipeline.store.database import Database
from pipeline.store.queue import runs
from pipeline.worker.session import open_session
from tests.support.helpers import column


def session_on(database, sim, max_cost):
    models = [Model("openai:sim", base_url=sim.base_url("openai"), price=(1, 1))]
    settings = WorkOptions(budget="march", max_cost=max_cost)
    return open_session(models, settings, database, command="work")


@pytest.mark.parametrize(("mishap", "spent"), [("cancelled", 0), ("repeated", 0.05)])
async def test_only_what_was_spent_stays_drawn(sim, db_url, monkeypatch, mishap, spent):
    async with Database(db_url) as database, session_on(database, sim, 4) as session:
        write = session.database.write

        async def lose_the_answer(work, *arguments):
            if work is runs.draw_budget:
                await write(work, *arguments)
                if mishap == "cancelled":
                    raise asyncio.CancelledError
            return await write(work, *arguments)

        monkeypatch.setattr(session.database, "write", lose_the_answer)
        with suppress(asyncio.CancelledError):
            session.budget.release(await session.budget.reserve(0.2), spent)
    assert column(db_url, "SELECT used FROM pipeline_budgets") == [pytest.approx(spent)]


async def test_money_that_comes_back_during_a_refused_draw_is_used(sim, db_url, monkeypatch):
    async with Database(db_url) as database, session_on(database, sim, 4) as session:
        budget, write = session.budget, session.database.write
        await write(runs.budget_used, "march")
        await write(runs.add_to_budget, "march", 3.7)
        in_flight = [await budget.reserve(0.2)]

        async def settle_meanwhile(work, *arguments):
            result = await write(work, *arguments)
            if work is runs.draw_budget and in_flight:
                budget.release(in_flight.pop(), 0.05)
            return result

        monkeypatch.setattr(session.database, "write", settle_meanwhile)
        assert await budget.reserve(0.2) == 0.2
