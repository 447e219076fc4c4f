"""A named budget, when a worker does not hear the answer to a draw."""

import asyncio
from contextlib import suppress

import pytest

from pipeline import Model
from pipeline.store import runs
from pipeline.store.database import Database
from pipeline.worker.session import open_session
from pipeline.worker.settings import settings_from
from tests.support import column


@pytest.mark.parametrize(("mishap", "spent"), [("cancelled", 0), ("repeated", 0.05)])
async def test_only_what_was_spent_stays_drawn(sim, db_url, monkeypatch, mishap, spent):
    models = [Model("openai:sim", base_url=sim.base_url("openai"), price=(1, 1))]
    settings = settings_from({"budget": "march", "max_cost": 4})
    async with Database(db_url) as database:
        write = database.write

        async def lose_the_answer(work, *arguments):
            if work is runs.draw_budget:
                await write(work, *arguments)
                if mishap == "cancelled":
                    raise asyncio.CancelledError
            return await write(work, *arguments)

        monkeypatch.setattr(database, "write", lose_the_answer)
        async with open_session(models, settings, database, command="work") as session:
            with suppress(asyncio.CancelledError):
                session.budget.settle(await session.budget.reserve(0.2), spent)
    assert column(db_url, "SELECT used FROM pipeline_budgets") == [pytest.approx(spent)]
