"""Provider batches as rows.

    preparing -> creating -> pending -> collected -> closed

Each state is committed before the step that it names, so a crash shows how far things got.
"""

import secrets
from collections.abc import Collection
from typing import Any, TypeAlias

import sqlalchemy as sa

from pipeline.contract.nodes import Json
from pipeline.extraction.rules import Rules
from pipeline.store import queue, runs
from pipeline.store.dialect import Row, Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.tables import batches

Batch: TypeAlias = Row


def open_batch(tx: Tx, job: Rules, run_id: int, model: str, policy: Json) -> Batch:
    statement = batches.insert().values(
        job=job.name,
        job_version=job.version,
        key=f"pipeline-{secrets.token_hex(12)}",
        state="preparing",
        run_id=run_id,
        model=model,
        policy=policy,
        created_at=tx.now,
    )
    return tx.run(statement.returning(batches)).one()


def unclosed(tx: Tx, job: str) -> list[Batch]:
    query = sa.select(batches).where(batches.c.job == job, batches.c.state != "closed")
    return list(tx.run(query.order_by(batches.c.id)))


def known_among(tx: Tx, provider_ids: Collection[str]) -> set[str]:
    query = sa.select(batches.c.provider_id).where(tx.among(batches.c.provider_id, provider_ids))
    return set(tx.run(query).scalars())


def note_creating(tx: Tx, batch_id: int, size: dict[str, Any]) -> bool:
    """False if the batch was given up for lost meanwhile."""
    return _advance_if_in(tx, batch_id, "preparing", "creating", **size)


def note_created(tx: Tx, batch_id: int, provider_id: str) -> None:
    _advance_if_in(tx, batch_id, "creating", "pending", provider_id=provider_id)


def note_cleaned_up(tx: Tx, batch_id: int) -> None:
    _advance_if_in(tx, batch_id, "collected", "closed")


def _advance_if_in(tx: Tx, batch_id: int, before: str, after: str, **changes: Any) -> bool:
    statement = batches.update().filter_by(id=batch_id, state=before)
    if tx.run(statement.values(state=after, **changes)).rowcount:
        return True
    return tx.run(sa.select(batches.c.state).filter_by(id=batch_id)).scalar() == after


def end_if_in(tx: Tx, batch: Batch, before: str, after: str) -> float | None:
    """Free the tasks that it still holds, and return what was reserved but not spent."""
    with LockedJob(tx, batch.job) as locked:
        statement = batches.update().filter_by(id=batch.id, state=before).values(state=after)
        row = tx.run(statement.returning(batches)).first()
        if row is None:
            return None
        queue.release_batch(locked, batch.id)
    if row.budget:
        runs.add_to_budget(tx, row.budget, row.cost - row.reserved)
    return float(row.reserved - row.cost)


def add_cost(tx: Tx, batch_id: int, dollars: float) -> None:
    tx.run(batches.update().filter_by(id=batch_id).values(cost=batches.c.cost + dollars))
