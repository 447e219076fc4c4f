"""Removing a job, or only the work that waits for it."""

import sqlalchemy as sa

from pipeline.errors import UsageError
from pipeline.store import jobs
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.erasure import retention
from pipeline.store.groups import questions
from pipeline.store.jobs import LockedJob
from pipeline.store.queries import reads
from pipeline.store.queue import batches
from pipeline.store.tables import (
    Priority,
    barred,
    cursors,
    documents,
    earlier_texts,
    failures,
    metadata,
    records,
    removals,
    results,
    runs,
    task_is,
    tasks,
)
from pipeline.store.tables import jobs as job_rows
from pipeline.store.views import definitions

_WAITING = tasks.c.state.in_(["queued", "parked"])
# What was forgotten for good stays so, consumers have yet to learn of the removals, and a run that
# is alive may hold a part of a budget.
_KEPT = (barred, removals, runs)
_OF_JOB = [table for table in metadata.tables.values() if "job" in table.c and table not in _KEPT]


def check_droppable(tx: Tx, job: str) -> list[str]:
    """Returns the job's views."""
    held = sa.select(tasks.c.id).where(task_is("running"), tasks.c.lease_expires_at > tx.now)
    if tx.run(held.where(tasks.c.job == job).limit(1)).first():
        raise UsageError(f"A worker is busy with {job}: stop it first, or use --queued.")
    if batches.unclosed(tx, job):
        raise UsageError(f"The job {job} has batches pending: end them with `work --cancel` first.")
    return definitions.droppable(tx, jobs.require(tx, job).views or {})


def drop(tx: Tx, job: str) -> None:
    locked = LockedJob(tx, job)
    definitions.drop(tx, check_droppable(tx, job))
    locked.withdraw(tx.run(sa.select(records.c.document_id).filter_by(job=job)).scalars().all())
    for table in _OF_JOB:
        tx.run(table.delete().where(table.c.job == job))
    tx.run(runs.delete().where(runs.c.job == job, runs.c.finished_at.is_not(None)))
    tx.run(job_rows.delete().filter_by(name=job))
    for asking in questions.jobs_of(job):
        if jobs.find(tx, asking):
            drop(tx, asking)
            tx.run(removals.delete().filter_by(job=asking))


def count_waiting(tx: Tx, job: str) -> int:
    query = sa.select(sa.func.count()).join_from(
        documents, tasks, tasks.c.id == documents.c.task_id
    )
    return int(tx.run(query.where(documents.c.job == job, _WAITING)).scalar_one())


def has_fresh_work(tx: Tx, job: str) -> bool:
    """Whether any document waits because an input brought it, rather than a backfill."""
    query = sa.select(tasks.c.id).join(documents, documents.c.task_id == tasks.c.id)
    fresh = query.where(tasks.c.job == job, _WAITING, tasks.c.priority == Priority.FRESH)
    return tx.run(fresh.limit(1)).first() is not None


def rewind_cursors(tx: Tx, job: str) -> None:
    """So that the rows which are about to leave the queue are read again."""
    LockedJob(tx, job)
    if has_fresh_work(tx, job):
        moved = cursors.update().where(cursors.c.job == job, cursors.c.settled.is_not(None))
        tx.run(moved.values(position=cursors.c.settled))


def drop_waiting(tx: Tx, job: str, after: str, count: int) -> list[str]:
    """Put the next waiting documents back as they were before, and forget those that are new.

    Returns the ids that were looked at.
    """
    with LockedJob(tx, job) as locked:
        query = (
            sa.select(*documents.c["job", "id", "text_hash", "task_id"])
            .join(tasks, tasks.c.id == documents.c.task_id)
            .where(documents.c.job == job, documents.c.id > after, _WAITING)
        )
        # The lock on each task keeps a worker from claiming it meanwhile.
        page = tx.run(query.order_by(documents.c.id).limit(count).with_for_update(of=tasks)).all()
        closed = _close_rounds(locked, {document.task_id for document in page})
        new = [d.id for d in page if d.task_id not in closed and not _move_back(locked, d)]
        is_wanted = sa.exists().where(documents.c.task_id == tasks.c.id)
        left = tx.among(tasks.c.id, {document.task_id for document in page})
        retention.delete_tasks(
            tx, tx.run(sa.select(tasks.c.id).where(left, ~is_wanted)).scalars().all()
        )
    retention.forget(tx, job, new)
    return [document.id for document in page]


def _close_rounds(locked: LockedJob, ids: set[int]) -> set[int]:
    """Those of the tasks that a redo or a replay opened again get their last ending back."""
    tx = locked.tx
    endings = sa.union_all(
        *(
            sa.select(
                *table.c["task_id", "round", "id", "job_version"], sa.literal(state).label("state")
            ).where(tx.among(table.c.task_id, ids))
            for table, state in ((results, "succeeded"), (failures, "failed"))
        )
    ).order_by("round")
    latest = {ending.task_id: ending for ending in tx.run(endings)}
    for id, (_, round, ending_id, version, state) in latest.items():
        first = sa.case((tasks.c.first_round > round, round), else_=tasks.c.first_round)
        tx.run(tasks.update().filter_by(id=id).values(state=state, round=round, first_round=first))
        holders = _with_records().where(documents.c.task_id == id)
        shown = tx.run(holders.with_only_columns(documents.c.id, records.c.result_id)).all()
        locked.move(len(shown), "queued", state)
        if state == "succeeded":
            behind = [each for each, result in shown if result != ending_id]
            locked.repoint([(each, ending_id, version) for each in behind])
    return set(latest)


def _move_back(locked: LockedJob, document: DbRow) -> bool:
    """To the task of its record or else its last finished one, with the text that it then had."""
    tx, own = locked.tx, {"job": document.job, "id": document.id}
    shown = _with_records().join(results, results.c.id == records.c.result_id)
    shown = shown.where(documents.c.job == document.job, documents.c.id == document.id)
    of_record = tx.run(shown.with_only_columns(results.c.task_id)).scalar()
    earlier = reads.tasks_of(tx, document)
    choices = [t for t in earlier if t.id == of_record] or [
        t for t in earlier if t.state == "failed"
    ]
    if not choices:
        return False
    task = choices[-1]
    if task.state in ("queued", "parked"):
        _close_rounds(locked, {task.id})
    changes = {"task_id": task.id, "resolved": task.owner == reads.resolver(document.id)}
    if task.text_hash != document.text_hash:
        kept = sa.select(*earlier_texts.c["text_hash", "text", "context"])
        kept = kept.filter_by(job=document.job, document_id=document.id, text_hash=task.text_hash)
        changes |= tx.run(kept).one()._asdict()
    tx.run(documents.update().filter_by(**own).values(**changes))
    locked.move(1, "queued", tx.run(sa.select(tasks.c.state).filter_by(id=task.id)).scalar_one())
    return True


def _with_records() -> sa.Select[str]:
    its = (records.c.job == documents.c.job) & (records.c.document_id == documents.c.id)
    return sa.select(documents.c.id).outerjoin_from(documents, records, its)
