"""Removing what must not be kept."""

from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json
from pipeline.store.engine.dialect import Tx
from pipeline.store.groups import forgetting
from pipeline.store.jobs import LockedJob
from pipeline.store.queries import reads
from pipeline.store.queue import transitions
from pipeline.store.tables import (
    FINISHED,
    attempts,
    documents,
    earlier_texts,
    effects,
    failures,
    labels,
    records,
    results,
    tasks,
)

OF_DOCUMENT = (records, earlier_texts, effects, labels)
OF_TASK = (attempts, results, failures)
REACHED = (documents, tasks, *OF_DOCUMENT, *OF_TASK, *forgetting.TABLES)
"""Every table that can hold something of a document. A test holds this against all tables."""


def rows(tx: Tx, job: str, ids: Sequence[str] | None) -> Iterator[tuple[str, dict[str, Json]]]:
    """Each document's id with its row's other values: of those with these ids, or else of all."""
    query = sa.select(*documents.c["id", "columns", "fields"]).where(documents.c.job == job)
    if ids is not None:
        query = query.where(tx.among(documents.c.id, ids))
    for id, columns, fields in tx.run(query.execution_options(yield_per=1000)):
        yield id, (columns or {}) | fields


def forget(tx: Tx, job: str, ids: Sequence[str]) -> int:
    """Those that are gone already are passed over."""
    with LockedJob(tx, job) as locked:
        query = sa.select(*documents.c["job", "id", "text_hash"], tasks.c.state)
        query = query.join(tasks, tasks.c.id == documents.c.task_id)
        gone = tx.run(query.where(documents.c.job == job, tx.among(documents.c.id, ids))).all()
        candidates = {task.id: task for task in reads.tasks_of(tx, *gone)} if gone else {}
        values = forgetting.prepare(tx, job, ids, candidates)
        for document in gone:
            locked.move(1, document.state, None)
        tx.run(documents.delete().where(documents.c.job == job, tx.among(documents.c.id, ids)))
        locked.withdraw(ids)
        for table in OF_DOCUMENT:
            tx.run(table.delete().where(table.c.job == job, tx.among(table.c.document_id, ids)))

        in_use = _texts_in_use(tx, job, {task.text_hash for task in candidates.values()})
        unused = [
            id for id, task in candidates.items() if task.owner or task.text_hash not in in_use
        ]
        delete_tasks(tx, unused)
        transitions.park_unwanted(tx, candidates)
        for asking, questions in forgetting.forget(tx, job, ids, values).items():
            forget(tx, asking, questions)
    return len(gone)


def delete_tasks(tx: Tx, ids: Collection[int]) -> None:
    for table in OF_TASK:
        tx.run(table.delete().where(tx.among(table.c.task_id, ids)))
    tx.run(tasks.delete().where(tx.among(tasks.c.id, ids)))


def prune(tx: Tx, age: timedelta, job: str | None, after: int, count: int) -> list[int]:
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
    ids = list(tx.run(chosen.order_by(attempts.c.id).limit(count)).scalars())
    dropped = {"reply": None, "reply_parts": None}
    tx.run(attempts.update().where(tx.among(attempts.c.id, ids)).values(**dropped))
    return ids


def _texts_in_use(tx: Tx, job: str, hashes: set[str]) -> set[str]:
    current = (
        sa.select(tasks.c.text_hash)
        .join(documents, documents.c.task_id == tasks.c.id)
        .where(tasks.c.job == job, tx.among(tasks.c.text_hash, hashes))
    )
    earlier = sa.select(earlier_texts.c.text_hash).where(
        earlier_texts.c.job == job, tx.among(earlier_texts.c.text_hash, hashes)
    )
    return set(tx.run(sa.union(current, earlier)).scalars())
