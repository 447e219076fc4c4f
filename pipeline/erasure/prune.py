"""`prune`: removing old raw replies."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from pipeline.store import jobs
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.queue import batches
from pipeline.store.tables import FINISHED, attempts, tasks

_PRUNE_PAGE = 5000


@dataclass(frozen=True)
class Pruned:
    pruned: int


async def prune(database: Database, job: str | None, age: timedelta) -> Pruned:
    """Drop the raw replies that are older than `age`, in one job or in all."""
    if job:
        await database.read(jobs.require, job)
    pages = database.pages(_prune_page, age, job, after=0, writes=True)
    count = sum([len(page) async for page in pages])
    if await database.write(batches.delete_spent_requests, job) or count:
        await database.erase_deleted()
    return Pruned(count)


def _prune_page(tx: Tx, age: timedelta, job: str | None, after: int) -> list[int]:
    """Drop the next old raw replies, and return their attempts' ids.

    A conversation that is still going needs its replies, so only finished tasks lose theirs.
    """
    chosen = (
        sa.select(attempts.c.id)
        .join(tasks, tasks.c.id == attempts.c.task_id)
        .where(
            attempts.c.id > after,
            attempts.c.created_at < tx.now - age,
            attempts.c.reply.is_not(None),
            tasks.c.state.in_([*FINISHED, "parked"]),
            attempts.c.job == job if job else sa.true(),
        )
    )
    ids = list(tx.run(chosen.order_by(attempts.c.id).limit(_PRUNE_PAGE)).scalars())
    dropped = {"reply": None, "reply_parts": None}
    tx.run(attempts.update().where(tx.among(attempts.c.id, ids)).values(**dropped))
    return ids
