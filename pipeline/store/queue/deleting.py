"""Taking documents out of a job: withdrawing them, or deleting them with their tasks."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from pipeline.store import reads
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import transitions
from pipeline.store.tables import (
    NO_TASK,
    attempts,
    batch_requests,
    documents,
    earlier_texts,
    effects,
    failures,
    labels,
    pins,
    records,
    results,
    source_rows,
    tasks,
    verdicts,
)

OF_DOCUMENT = (records, earlier_texts, effects, labels, pins, verdicts, source_rows)
OF_TASK = (attempts, results, failures, batch_requests)


def withdraw_documents(tx: Tx, job: str, ids: Sequence[str]) -> int:
    """Take documents out of the views, the counts and the queue, and return how many were in.

    Their texts and results stay, so that enqueueing one again is free and `forget` still finds it.
    """
    with LockedJob(tx, job) as locked:
        leaving = [each for each in documents_among(tx, job, ids) if each.task_id != NO_TASK]
        ids = [document.id for document in leaving]
        for document in leaving:
            locked.move(1, document.state, None)
        keep_texts(tx, job, ids)
        chosen = documents.update().where(documents.c.job == job, tx.among(documents.c.id, ids))
        tx.run(chosen.values(task_id=NO_TASK))
        locked.withdraw(ids)
        transitions.park_unwanted(tx, {document.task_id for document in leaving})
    return len(leaving)


def keep_texts(tx: Tx, job: str, ids: Sequence[str]) -> None:
    """Save the texts of documents that are about to leave their tasks.

    A text is what its records and spans refer to, and what leads `forget` to them.
    """
    if ids:
        is_kept = sa.exists().where(
            earlier_texts.c.job == job,
            earlier_texts.c.document_id == documents.c.id,
            earlier_texts.c.text_hash == documents.c.text_hash,
        )
        query = sa.select(*documents.c["job", "id", "text_hash", "text", "context"]).where(
            documents.c.job == job, tx.among(documents.c.id, ids), ~is_kept
        )
        tx.run(earlier_texts.insert().from_select(earlier_texts.c.keys(), query))


def delete_documents(tx: Tx, job: str, ids: Sequence[str]) -> int:
    """Delete documents and return how many there were. Those that are gone are passed over."""
    with LockedJob(tx, job) as locked:
        gone = documents_among(tx, job, ids)
        candidates = {task.id: task for task in reads.tasks_of(tx, *gone)} if gone else {}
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
    return len(gone)


def delete_tasks(tx: Tx, ids: Collection[int]) -> None:
    for table in OF_TASK:
        tx.run(table.delete().where(tx.among(table.c.task_id, ids)))
    tx.run(tasks.delete().where(tx.among(tasks.c.id, ids)))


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


def documents_among(tx: Tx, job: str, ids: Sequence[str]) -> Sequence[DbRow]:
    """Read those of the documents that exist, each with its task's state, or None if withdrawn."""
    query = sa.select(*documents.c["job", "id", "text_hash", "task_id"], tasks.c.state)
    query = query.outerjoin(tasks, tasks.c.id == documents.c.task_id)
    return tx.run(query.where(documents.c.job == job, tx.among(documents.c.id, ids))).all()
